/* How one number differs between two sides. */
#pragma once

#include "analysis/side.h"
#include "analysis/statistics.h"

/* A change and its interval, in percent of the first side's value. */
struct percentages {
    double centre;    /* NaN if it is not known; infinite for a change from 0 */
    double low, high; /* NaN without repeats, and for a change from 0 */
};

struct change {
    struct percentages mean;  /* of the mean, and so of the whole cost */
    struct estimate estimate; /* the same in the number's own unit */
    double base;              /* the size of the first side's mean */
    /* Of a typical run, from logarithms, which a few slow runs disturb less. Not known if any value is 0. */
    struct percentages typical;
    bool mean_is_significant, typical_is_significant;
};

/* Whether the number really differs, in the direction of its mean. */
static inline bool change_is_significant(const struct change *change)
{
    return change->mean_is_significant || change->typical_is_significant;
}

/* Whether only a typical run shows that. The mean's interval is then too wide to be worth showing. */
static inline bool change_is_only_typical(const struct change *change)
{
    return change->typical_is_significant && !change->mean_is_significant;
}

/* For runs that took turns, so that the nth of each side met the same load. Both sides have as many. */
struct change change_paired(const struct figure *before, const struct figure *after, double risk);
/*
 * For runs that were made at any time. `load_difference` is that between the two sides' side_load; or NaN for a number
 * that the machine's speed and load do not change.
 */
struct change change_unpaired(const struct figure *before, const struct figure *after, double risk,
                              double load_difference);
