/* Reports made from other reports: an interval of one run, the sum of several, and the mean of repeats. */
#pragma once

#include "report/report.h"

/* What was counted after an earlier view of the same run. */
struct report report_since(struct arena *arena, const struct report *now, const struct report *before);
/* What was counted after a time, estimated from the timeline if the run started earlier. */
struct report report_since_time(struct arena *arena, const struct report *report, uint64_t time);

/* Adds up counts, and computes each metric again from the sums of its inputs. Keeps nothing of what is added. */
struct sum;
struct sum *sum_new(struct arena *arena);
void sum_add(struct sum *sum, const struct report *report);
/* Rates are over `duration_ns`, or with 0 over the time in which any of the runs ran. It names no container. */
struct report sum_result(struct sum *sum, uint64_t duration_ns);

/* One number over a set of repeats. */
struct sample {
    size_t count;
    double mean, variance;
    enum status status; /* the worst; without a value if any run lacks the number */
    const char *reason, *unit;
};

/* `name` is an event, a metric's label, or "duration_time". */
struct sample sample_of(report_list reports, const char *name);
/* Like the first report, with the means and their spread. */
struct report report_mean(struct arena *arena, report_list reports);
