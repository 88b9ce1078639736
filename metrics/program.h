/*
 * A program is a bound formula as text. Reports store it, to compute a metric again without tables or configuration. It
 * is in postfix order, with a space between steps. A step is a number; "e3" for the report's fourth event; "r2" for its
 * third resource; "t" for the duration in seconds; "$7" for the result of the eighth step; or an operator of expr.h.
 * IPC might be "e1 e0 /".
 */
#pragma once

#include "metrics/bind.h"
#include "model/resource.h"

/* Writes `bound` as a program, which works only once. The report has bound->events.items[i] at positions[i]. */
const char *program_write(struct arena *arena, const struct bound *bound, const size_t *positions);

struct program_values {
    const double *events;
    size_t event_count;
    double resources[RESOURCE_COUNT];
    double seconds;
};

/* Evaluates `program`. Returns NaN if the result is undefined or infinite, or the program is malformed. */
double program_run(const char *program, const struct program_values *values);
/* The indexes of the events that `program` reads, in order. Here and below, `program` may be NULL. */
indexes program_inputs(struct arena *arena, const char *program);
/* The resources that `program` reads. A malformed program may name some beyond RESOURCE_COUNT. */
indexes program_resources(struct arena *arena, const char *program);
bool program_reads_duration(const char *program);
/* Rewrites `program` for a report that has event i at positions[i]. Returns NULL for NULL or "". */
const char *program_renumber(struct arena *arena, const char *program, const size_t *positions, size_t event_count);
