/* Adds up runs into one report. Counters are summed, peaks take the maximum, and metrics are computed from the sums. */
#pragma once

#include "analysis/nesting.h"

struct sum;
struct sum *sum_new(struct arena *arena);
/*
 * Makes one of many sums that share their strings. `only` is NULL, or the NULL-terminated names of the only events and
 * metrics to add up; resources and tables are then left out too.
 */
struct sum *sum_new_shared(struct interner *interner, const char *const *only);
/* Makes a sum add up its runs' peaks too, as an estimate. That is for runs that go on at the same time. */
void sum_set_adds_peaks(struct sum *sum);
/*
 * Adds a run, and keeps no pointer into the report. It also takes a sum. The result is then as if that sum's runs had
 * been added, provided that they all have one sum_shape.
 */
void sum_add(struct sum *sum, const struct report *report);
/* Adds only the part of a run that no outer run in the sum includes. `enclosure` comes from nesting_find. */
void sum_add_enclosed(struct sum *sum, const struct report *report, enum enclosure enclosure);
/* Returns the sum, which names no container. Rates are over `duration_ns`; with 0, over the time when any run ran. */
struct report sum_result(struct sum *sum, uint64_t duration_ns);
/* A hash of which numbers and metrics the run has, and of the metrics' formulas. */
uint64_t sum_shape(const struct report *run);
/* Says in a sum, and in each of its numbers, that it lacks some runs. `reason` is not copied. */
void sum_mark_incomplete(struct report *sum, const char *reason);
