/* The statistics of repeats, on plain numbers. docs/comparing.md has the method in words. */
#pragma once

#include "base/arena.h"

/* Where a true value lies. All but the centre are NaN if there are too few values to tell. */
struct estimate {
    double centre;
    double margin; /* the true value is within this of the centre, but for that risk */
    double error;  /* the standard error that comes from having only `count` values */
    double risk;
    size_t count;
    double drift, bias; /* see struct welch_request. No number of values makes these smaller. */
};

/* The t that Student's distribution passes, either way, with that probability. */
double student_t(size_t freedom, double risk);

/*
 * The mean, with Student's interval. `step` is the least by which two values can differ: values that happen to be equal
 * do not prove that all would be.
 */
struct estimate estimate_mean(const double *values, size_t count, double step, double risk);

/* How many of the lowest values, and as many of the highest, estimate_trimmed sets aside. */
size_t trimmed_count(size_t count);
/* The mean of the values that are left then, with Tukey and McLaughlin's interval. */
struct estimate estimate_trimmed(const double *values, size_t count, double step, double risk);

struct moments {
    double mean, variance;
    size_t count;
};

/* The variance of one value is NaN. */
struct moments moments_of(const double *values, size_t count);

struct welch_request {
    double step, risk;
    bool may_drift; /* all values of a set may be off together, by about as much as they differ from each other */
    double bias;    /* by how much the difference may be off for a known cause; it is added to the margin */
};

/* Of b's mean less a's, with Welch's interval. A set of one value is taken to vary as the other set does. */
struct estimate estimate_welch(struct moments a, struct moments b, struct welch_request request);

static inline bool estimate_excludes(struct estimate estimate, double value)
{
    return estimate.centre - estimate.margin > value || estimate.centre + estimate.margin < value;
}

enum { MOST_VALUES_NEEDED = 10000 };
/* How many such values would exclude that one, four times in five. 0 if that is not known, or is too many. */
size_t estimate_count_to_exclude(struct estimate estimate, double value);

/* In the arena, ascending. */
double *values_sorted(struct arena *arena, const double *values, size_t count);
double median_of(const double *values, size_t count);
/* Sets a flag for each value, and returns how many are set. */
size_t outliers_find(const double *values, size_t count, double step, bool *is_outlier);

/*
 * Fills `order` with which side runs at each place of a round. In each block of as many rounds as there are sides,
 * every side has every place once; the seed shuffles the blocks, so that no periodic load can keep step with them.
 */
void round_order(uint64_t seed, size_t round, size_t sides, size_t *order);
