/* Differences in how two sides were measured, which alone may change their numbers. */
#pragma once

#include "analysis/side.h"

/* Each returns a sentence that names the difference, or NULL if there is none. `first` is side A. */
const char *mismatch_of_cpus(struct arena *arena, const struct side *first, const struct side *other);
const char *mismatch_of_delays(struct arena *arena, const struct side *first, const struct side *other);
/* For the event of that name, or those of the metric. */
const char *mismatch_of_filters(struct arena *arena, const struct side *first, const struct side *other,
                                const char *name);
/* For the metric with that label. */
const char *mismatch_of_formulas(struct arena *arena, const struct side *first, const struct side *other,
                                 const char *label);
/* A sentence if the side's runs are not all of one job, as may be in a directory; or NULL. */
const char *mismatch_within(struct arena *arena, const struct side *side);

/* Appends a sentence for each difference in the CPU, the kernel, -D or a formula. */
void mismatches_add(struct arena *arena, const struct side *first, const struct side *other, strings *sentences);
