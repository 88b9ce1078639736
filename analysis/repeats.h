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
/* Merges the samples of single runs into their mean, variance and worst status. */
struct sample samples_merge(const struct sample *samples, size_t count);
/* The merged sample of the number called `name` over all of the reports. */
struct sample sample_of(report_list reports, const char *name);
/* Returns a copy of the first report with each number's mean and spread, and the worst exit and outcome of any run. */
struct report report_mean(struct arena *arena, report_list reports);
/* The tables of that mean alone. A run that lacks a table counts as empty, and makes the table incomplete. */
table_list mean_tables(struct arena *arena, report_list reports);
