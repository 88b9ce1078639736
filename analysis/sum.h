/* The sum of several runs, as a report. */
#pragma once

#include "analysis/nesting.h"

/*
 * Adds up counters, takes the highest of peaks, and computes each metric again from the sums of its inputs. Keeps
 * nothing of what is added.
 */
struct sum;
struct sum *sum_new(struct arena *arena);
/* One of many. Unless `only` is NULL, it has no resources, and just the events and metrics of that list, which ends
 * with NULL. */
struct sum *sum_new_among(struct interner *interner, const char *const *only);
void sum_add(struct sum *sum, const struct report *report);
/* The same, but a run that another in the sum encloses adds only the numbers that the outer run lacks. */
void sum_add_enclosed(struct sum *sum, const struct report *report, enum enclosure enclosure);
/* Rates are over `duration_ns`, or with 0 over the time in which any of the runs ran. It names no container. */
struct report sum_result(struct sum *sum, uint64_t duration_ns);
