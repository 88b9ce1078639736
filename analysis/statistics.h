/* Confidence intervals, medians and outliers of arrays of doubles. docs/comparing.md explains the method. */
#pragma once

#include "base/arena.h"

/* An estimate with its confidence interval. `margin` and `error` are NaN if there are too few values. */
struct estimate {
    double centre;
    double margin; /* half the width of the interval */
    double error;  /* the standard error that comes from having only `count` values */
    double risk;   /* the significance level: the chance that the interval misses the true value */
    size_t count;
    double drift, bias; /* see struct welch_request. No number of values makes these smaller. */
};

/* The two-sided critical value of Student's t distribution, for those degrees of freedom and significance level. */
double student_t(size_t freedom, double risk);

/* The mean, with Student's interval. `step` is the values' resolution, which keeps the interval from being empty. */
struct estimate estimate_mean(const double *values, size_t count, double step, double risk);

/* How many of the lowest values, and as many of the highest, estimate_trimmed sets aside. */
size_t trimmed_count(size_t count);
/* The trimmed mean, with Tukey and McLaughlin's interval. */
struct estimate estimate_trimmed(const double *values, size_t count, double step, double risk);

struct moments {
    double mean, variance;
    size_t count;
};

/* The mean and the sample variance, which is NaN for a single value. */
struct moments moments_of(const double *values, size_t count);

struct welch_request {
    double step, risk;
    bool may_drift; /* all values of a set may be off together, by about as much as they differ from each other */
    double bias;    /* by how much the difference may be off for a known cause; it is added to the margin */
};

/* Estimates b's mean minus a's, with Welch's interval. A set of one value is given the other set's variance. */
struct estimate estimate_welch(struct moments a, struct moments b, struct welch_request request);

static inline bool estimate_excludes(struct estimate estimate, double value)
{
    return estimate.centre - estimate.margin > value || estimate.centre + estimate.margin < value;
}

enum { MOST_VALUES_NEEDED = 10000 };
/* The sample size at which the interval excludes `value`, with 80% power. 0 if unknown or above MOST_VALUES_NEEDED. */
size_t estimate_count_to_exclude(struct estimate estimate, double value);

/* Returns a copy in ascending order. */
double *values_sorted(struct arena *arena, const double *values, size_t count);
double median_of(const double *values, size_t count);
/* Sets `is_outlier[i]` for each value, by its distance from the median. Returns the number of outliers. */
size_t outliers_find(const double *values, size_t count, double step, bool *is_outlier);

/*
 * Fills `order` with the indexes of the sides, in the order in which they run in `round`. In each block of `sides`
 * rounds, every side has every position once. `seed` shuffles each block, so that a periodic load favours no side.
 */
void round_order(uint64_t seed, size_t round, size_t sides, size_t *order);
