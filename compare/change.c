#include "compare/change.h"

#include <math.h>

static const struct change unknown = {{NAN, NAN, NAN}, {NAN, NAN, NAN, .risk = NAN}, NAN, .typical = {NAN, NAN, NAN}};

static bool are_reliable(const struct figure *before, const struct figure *after)
{
    return MAX(before->sample.status, after->sample.status) < STATUS_INCOMPLETE;
}

static struct change change_of_mean(const struct figure *before, const struct figure *after, struct estimate estimate)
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

/* Load multiplies a time rather than adds to it, so this takes the logarithm of each round's ratio. */
static void add_typical_round(struct change *change, const struct figure *before, const struct figure *after,
                              double risk)
{
    SCOPED_ARENA(scratch);
    size_t rounds = before->sample.count;
    double *logarithms = NEW(&scratch, double, rounds);
    double step = log1p(fmax(before->step, after->step) / fmin(before->median, after->median));

    for (size_t i = 0; i < rounds; i++)
        logarithms[i] = log(after->values[i] / before->values[i]);

    struct estimate typical = estimate_trimmed(logarithms, rounds, step, risk);
    change->typical = (struct percentages){expm1(typical.centre) * 100, expm1(typical.centre - typical.margin) * 100,
                                           expm1(typical.centre + typical.margin) * 100};
    change->typical_is_significant =
        estimate_excludes(typical, 0) && typical.centre * change->mean.centre > 0 && are_reliable(before, after);
}

struct change change_paired(const struct figure *before, const struct figure *after, double risk)
{
    SCOPED_ARENA(scratch);
    size_t rounds = before->sample.count;
    double *differences = NEW(&scratch, double, rounds);
    bool has_typical_round = trimmed_count(rounds) && before->least > 0 && after->least > 0;

    if (!before->values || !after->values)
        return unknown;
    for (size_t i = 0; i < rounds; i++)
        differences[i] = after->values[i] - before->values[i];
    /* Two tests share the risk. */
    risk /= has_typical_round ? 2 : 1;

    struct change change =
        change_of_mean(before, after, estimate_mean(differences, rounds, fmax(before->step, after->step), risk));
    if (has_typical_round)
        add_typical_round(&change, before, after, risk);
    return change;
}

static struct moments moments_of(const struct figure *figure)
{
    return (struct moments){figure->sample.mean, figure->sample.variance, figure->sample.count};
}

struct change change_unpaired(const struct figure *before, const struct figure *after, double risk,
                              double load_difference)
{
    struct welch_request request = {fmax(before->step, after->step), .risk = risk};

    if (!before->values || !after->values)
        return unknown;
    /* A number that is the same in every run of each side has shown that the machine does not change it. */
    if (!isnan(load_difference) && (before->least < before->most || after->least < after->most)) {
        request.may_drift = true;
        request.bias = fabs(load_difference) * fmax(fabs(before->sample.mean), fabs(after->sample.mean));
    }
    return change_of_mean(before, after, estimate_welch(moments_of(before), moments_of(after), request));
}
