/*
 * A bound formula as text that reports store, so that a metric can be computed again without tables or configuration.
 * It is postfix, with a space between steps: a number, "e3" for the report's fourth event, "r2" for its third resource,
 * "t" for the duration in seconds, "$7" for the result of the eighth step again, or an operator of expr.h. IPC is "e1
 * e0 /".
 */
#pragma once

#include "metrics/bind.h"
#include "model/resource.h"

/* positions[i] is where the report has bound->events.items[i]. */
const char *program_write(struct arena *arena, const struct bound *bound, const size_t *positions);

struct program_values {
    const double *events;
    size_t event_count;
    double resources[RESOURCE_COUNT];
    double seconds;
};

/* NaN if the result is undefined, or the program is damaged. */
double program_run(const char *program, const struct program_values *values);
/* The events that it reads, in the order written. */
indexes program_inputs(struct arena *arena, const char *program);
/* Likewise the resources, of which a damaged program may name some that do not exist. */
indexes program_resources(struct arena *arena, const char *program);
bool program_reads_duration(const char *program);
/* The same program for a report that has event i at positions[i]. */
const char *program_renumber(struct arena *arena, const char *program, const size_t *positions, size_t event_count);
