/* Finds differences in how two sides were measured, which could explain a change in their numbers. */
#pragma once

#include "analysis/side.h"

/* Each returns a sentence that names the difference, or NULL if there is none. `first` is side A. */
const char *mismatch_of_cpus(struct arena *arena, const struct side *first, const struct side *other);
const char *mismatch_of_delays(struct arena *arena, const struct side *first, const struct side *other);
/* Compares the tracepoint filters of the event called `name`, or of the events that the metric `name` reads. */
const char *mismatch_of_filters(struct arena *arena, const struct side *first, const struct side *other,
                                const char *name);
/* Compares the formulas of the metric whose metric_label is `label`. */
const char *mismatch_of_formulas(struct arena *arena, const struct side *first, const struct side *other,
                                 const char *label);
/* Names and image tags may differ among a job's runs. A property that only one report knows is ignored. */
bool runs_are_of_other_jobs(const struct report *a, const struct report *b);
/* Checks that the runs of one side have the same title, image and limits. Files in a directory may not. */
const char *mismatch_within(struct arena *arena, const struct side *side);

/* Appends a sentence for each difference in the CPU, the kernel, -D or a formula. */
void mismatches_add(struct arena *arena, const struct side *first, const struct side *other, strings *sentences);
