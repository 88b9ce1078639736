/* Estimates by how much one number differs between two sides of a comparison, with a confidence interval. */
#pragma once

#include "analysis/distribution.h"
#include "analysis/statistics.h"

/* A change and its confidence interval, in percent of the first side's value. */
struct percentages {
    double centre;    /* NaN if it is not known; infinite for a change from 0 */
    double low, high; /* NaN without repeats, and for a change from 0 */
};

struct change {
    struct percentages mean;  /* of the mean, and so of the whole cost */
    struct estimate estimate; /* the change of the mean, in the number's unit */
    double base;              /* the absolute value of the first side's mean */
    /* The change of a typical run. It uses logarithms, to resist outliers, and is NaN unless all values are above 0. */
    struct percentages typical;
    bool mean_is_significant, typical_is_significant;
};

/* Whether the mean or a typical run has changed significantly. */
static inline bool change_is_significant(const struct change *change)
{
    return change->mean_is_significant || change->typical_is_significant;
}

/* Whether only the change of a typical run is significant. The mean's interval is then too wide to show. */
static inline bool change_is_only_typical(const struct change *change)
{
    return change->typical_is_significant && !change->mean_is_significant;
}

/* A paired t-test, for sides with equally many runs that were interleaved. `risk` is the significance level. */
struct change change_paired(const struct distribution *before, const struct distribution *after, double risk);
/*
 * Welch's test, for runs that were made at any time. `load_difference` is the difference in side_load, which widens the
 * interval. It is NaN for a number that does not depend on the machine's speed or load.
 */
struct change change_unpaired(const struct distribution *before, const struct distribution *after, double risk,
                              double load_difference);
