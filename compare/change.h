/* How one number differs between two sides. */
#pragma once

#include "compare/side.h"
#include "compare/statistics.h"

struct change {
    double percent;   /* NaN if a side has no value; infinite for a change from 0 */
    double low, high; /* its interval, in percent too. NaN without repeats. */
    bool is_significant;
    struct estimate estimate; /* of a difference; or, if `base` is NaN, of a ratio's logarithm */
    double base;
};

/* For runs that were made at any time. */
struct change change_of_means(const struct figure *before, const struct figure *after);
/* For runs that took turns, so that the nth of each side met the same load. */
struct change change_by_rounds(const struct figure *before, const struct figure *after, double risk);
/* A change of so many percent, in the terms of the estimate. */
double change_from_percent(const struct change *change, double percent);
