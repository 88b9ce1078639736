/* Repeats of one job: the mean and spread of each number. */
#pragma once

#include "model/report.h"

/* One number over a set of repeats. */
struct sample {
    size_t count;
    double mean, variance;
    enum status status; /* the worst; without a value if any run lacks the number */
    const char *reason, *unit;
    enum { BOUND_NONE, BOUND_UPPER, BOUND_IN_FORMULA } bound; /* in any run, it is or it reads an upper bound */
};

/* The number called `name` in one run: an event, a resource, a metric's label, or "duration_time". */
struct sample sample_of_run(const struct report *report, const char *name);
/* Merges the samples of single runs into their mean, variance and worst status. */
struct sample samples_merge(const struct sample *samples, size_t count);
/* Both steps, over all of the reports. */
struct sample sample_of(report_list reports, const char *name);
/* Like the first report, with the means and their spread. It has failed if any of them has. */
struct report report_mean(struct arena *arena, report_list reports);
