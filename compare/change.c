#include "compare/change.h"

#include <math.h>

static const struct change unknown = {NAN, NAN, NAN, false, {NAN, NAN, NAN, NAN, 0}, NAN};

static double to_percent(double base, double value)
{
    if (isnan(base))
        return expm1(value) * 100;
    return value == 0 ? 0 : value / base * 100;
}

double change_from_percent(const struct change *change, double percent)
{
    return isnan(change->base) ? log1p(percent / 100) : percent / 100 * change->base;
}

static struct change change_from(struct estimate estimate, double base)
{
    return (struct change){to_percent(base, estimate.centre),
                           to_percent(base, estimate.centre - estimate.margin),
                           to_percent(base, estimate.centre + estimate.margin),
                           estimate_excludes(estimate, 0),
                           estimate,
                           base};
}

static struct moments moments_of(const struct figure *figure)
{
    return (struct moments){figure->sample.mean, figure->sample.variance, figure->sample.count};
}

struct change change_of_means(const struct figure *before, const struct figure *after)
{
    if (!before->values || !after->values)
        return unknown;
    return change_from(estimate_welch(moments_of(before), moments_of(after)), fabs(before->sample.mean));
}

/* Load multiplies a time rather than adds to it, so ratios are taken where no value is 0. */
struct change change_by_rounds(const struct figure *before, const struct figure *after, double risk)
{
    SCOPED_ARENA(scratch);
    size_t rounds = MIN(before->sample.count, after->sample.count);
    double *differences = NEW(&scratch, double, rounds), step = fmax(before->step, after->step);
    bool takes_ratios = before->least > 0 && after->least > 0;

    if (!before->values || !after->values)
        return unknown;
    for (size_t i = 0; i < rounds; i++)
        differences[i] =
            takes_ratios ? log(after->values[i] / before->values[i]) : after->values[i] - before->values[i];
    if (takes_ratios)
        step = log1p(step / fmin(before->median, after->median));

    struct change change =
        change_from(estimate_trimmed(differences, rounds, step, risk), takes_ratios ? NAN : fabs(before->median));
    /* No interval can be given in percent of 0, and one without width would pass for certainty. */
    if (change.base == 0)
        change.low = change.high = NAN;
    change.is_significant &= MAX(before->sample.status, after->sample.status) < STATUS_INCOMPLETE;
    return change;
}
