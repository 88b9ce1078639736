/* Averages the repeats of one job: each number's mean and variance, and a report of the means. */
#pragma once

#include "model/report.h"

/* The statistics of one number over one or more runs. */
struct sample {
    size_t count;
    double mean, variance;
    enum status status; /* the worst; without a value if any run lacks the number */
    const char *reason, *unit;
    enum bound_kind { BOUND_NONE, BOUND_UPPER, BOUND_IN_FORMULA } bound; /* in any run, is or reads an upper bound */
};

/* The number called `name` in one run: an event, a resource, a metric's label, or "duration_time". */
struct sample sample_of_run(const struct report *report, const char *name);

/* Merges the samples of single runs into their mean, variance and worst status. Start with `{0}`. */
struct sample_sum {
    struct sample sample;
    double squares;
    bool has_any_value;
};

/* Copies the strings that it keeps with `interner`, unless that is NULL. */
void sample_sum_add(struct sample_sum *sum, struct sample one, struct interner *interner);
struct sample sample_sum_result(const struct sample_sum *sum);
/* The merged sample of the number called `name` over all of the reports. */
struct sample sample_of(report_list reports, const char *name);
/* Returns a copy of the first report with each number's mean and spread, and the worst exit and outcome of any run. */
struct report report_mean(struct arena *arena, report_list reports);
/* The tables of that mean alone. A run that lacks a table counts as empty, and makes the table incomplete. */
table_list mean_tables(struct arena *arena, report_list reports);

/*
 * report_mean for so many runs, added one at a time. It keeps no pointer into those. The exits and outcomes are taken
 * at the end, from `runs`, which need have only one run of each kind. Take the result once.
 */
struct mean_sum *mean_sum_new(struct arena *arena, const struct report *first, size_t runs);
void mean_sum_add(struct mean_sum *sum, const struct report *run);
struct report mean_sum_result(struct mean_sum *sum, report_list runs);
