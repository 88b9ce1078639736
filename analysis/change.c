#include "analysis/change.h"

#include <math.h>

static const struct change unknown = {{NAN, NAN, NAN}, {NAN, NAN, NAN, .risk = NAN}, NAN, .typical = {NAN, NAN, NAN}};

static bool are_reliable(const struct distribution *before, const struct distribution *after)
{
    return MAX(before->sample.status, after->sample.status) < STATUS_INCOMPLETE;
}

/* Upper bounds are not compared: they may be equal although the true values are far apart. */
static bool are_comparable(const struct distribution *before, const struct distribution *after)
{
    return before->values && after->values && !before->sample.bound && !after->sample.bound;
}

static struct change change_of_mean(const struct distribution *before, const struct distribution *after,
                                    struct estimate estimate)
{
    struct change change = unknown;
    double base = fabs(before->sample.mean);

    change.estimate = estimate;
    change.base = base;
    change.mean_is_significant = estimate_excludes(estimate, 0) && are_reliable(before, after);
    change.mean.centre = estimate.centre == 0 ? 0 : estimate.centre / base * 100;
    if (base == 0 || isnan(estimate.margin))
        return change;
    change.mean.low = (estimate.centre - estimate.margin) / base * 100;
    change.mean.high = (estimate.centre + estimate.margin) / base * 100;
    if (before->least >= 0 && after->least >= 0)
        change.mean.low = fmax(change.mean.low, -100);
    return change;
}

/* Load multiplies a time rather than adds to it, so a typical run is found from logarithms, where no value is 0. */
static bool has_logarithms(const struct distribution *before, const struct distribution *after)
{
    return before->least > 0 && after->least > 0;
}

static double step_of_logarithms(const struct distribution *before, const struct distribution *after)
{
    return log1p(fmax(before->step, after->step) / fmin(before->median, after->median));
}

/* `typical` estimates the logarithm of the ratio of the two sides. */
static void add_typical(struct change *change, const struct distribution *before, const struct distribution *after,
                        struct estimate typical)
{
    change->typical = (struct percentages){expm1(typical.centre) * 100, expm1(typical.centre - typical.margin) * 100,
                                           expm1(typical.centre + typical.margin) * 100};
    change->typical_is_significant =
        estimate_excludes(typical, 0) && typical.centre * change->mean.centre > 0 && are_reliable(before, after);
}

/* The tests of the mean and of a typical run share the significance level. */
static double risk_of_each_test(const struct distribution *before, const struct distribution *after, double risk)
{
    return has_logarithms(before, after) ? risk / 2 : risk;
}

struct change change_paired(const struct distribution *before, const struct distribution *after, double risk)
{
    SCOPED_ARENA(scratch);
    size_t rounds = before->sample.count;
    double *differences = NEW(&scratch, double, rounds);

    if (!are_comparable(before, after))
        return unknown;
    risk = risk_of_each_test(before, after, risk);
    for (size_t i = 0; i < rounds; i++)
        differences[i] = after->values[i] - before->values[i];

    struct change change =
        change_of_mean(before, after, estimate_mean(differences, rounds, fmax(before->step, after->step), risk));
    if (!has_logarithms(before, after))
        return change;
    for (size_t i = 0; i < rounds; i++)
        differences[i] = log(after->values[i] / before->values[i]);
    add_typical(&change, before, after, estimate_trimmed(differences, rounds, step_of_logarithms(before, after), risk));
    return change;
}

static struct moments moments_of_logarithms(const struct distribution *distribution)
{
    SCOPED_ARENA(scratch);
    double *logarithms = NEW(&scratch, double, distribution->sample.count);

    for (size_t i = 0; i < distribution->sample.count; i++)
        logarithms[i] = log(distribution->values[i]);
    return moments_of(logarithms, distribution->sample.count);
}

struct change change_unpaired(const struct distribution *before, const struct distribution *after, double risk,
                              double load_difference)
{
    if (!are_comparable(before, after))
        return unknown;

    /* A number that is the same in every run of each side has shown that the machine does not change it. */
    bool may_drift = !isnan(load_difference) && (before->least < before->most || after->least < after->most);
    double load = may_drift ? fabs(load_difference) : 0;
    struct welch_request request = {fmax(before->step, after->step), risk_of_each_test(before, after, risk), may_drift,
                                    load * fmax(fabs(before->sample.mean), fabs(after->sample.mean))};
    struct change change = change_of_mean(before, after,
                                          estimate_welch(moments_of(before->values, before->sample.count),
                                                         moments_of(after->values, after->sample.count), request));
    if (!has_logarithms(before, after))
        return change;
    request.step = step_of_logarithms(before, after);
    request.bias = -log1p(-load);
    add_typical(&change, before, after,
                estimate_welch(moments_of_logarithms(before), moments_of_logarithms(after), request));
    return change;
}
