/* Computes a report's metrics from its numbers, and keeps the statuses of both consistent. */
#pragma once

#include "metrics/program.h"
#include "model/report.h"

/* Sets the value and status of each metric. Allocates nothing that outlasts the call. */
void report_evaluate(struct report *report);
/* Sets one metric from `values`. `worst` is the input with the worst status, or NULL if the metric reads none. */
void metric_evaluate(struct report_metric *metric, const struct program_values *values, const struct number *worst);

/* Marks each resource and table that has a value as incomplete, and with them the metrics that read them. */
void report_mark_accounting_incomplete(struct report *report, const char *reason);
/* Marks the events too. */
void report_mark_incomplete(struct report *report, const char *reason);
/* Marks all that depends on the duration, for a run whose duration is longer than the container really ran. */
void report_doubt_duration(struct report *report, const char *reason);

typedef LIST(const struct number *) number_pointers;
/* The events and then the resources that a metric's formula reads. A resource that the report lacks has the name "". */
number_pointers metric_inputs(struct arena *arena, const struct report *report, const struct report_metric *metric);
/* The index of the metric with the name and PMU of `wanted`; the number of metrics if there is none. */
size_t metric_index(report_metric_list metrics, const struct report_metric *wanted);

/* Whether an event's name ends in modifiers that include :u or :k, but not both. */
bool name_has_one_level(const char *name);
