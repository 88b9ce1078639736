/* Differences in how two sides were measured, which alone may change their numbers. */
#pragma once

#include "compare/side.h"

/* Each returns a sentence that names the difference, or NULL if there is none. `first` is side A. */
const char *mismatch_of_cpus(struct arena *arena, const struct side *first, const struct side *other);
const char *mismatch_of_delays(struct arena *arena, const struct side *first, const struct side *other);
/* For the metric with that label. */
const char *mismatch_of_formulas(struct arena *arena, const struct side *first, const struct side *other,
                                 const char *label);

/* Appends a sentence for each of those differences, and for another kernel. */
void mismatches_add(struct arena *arena, const struct side *first, const struct side *other, strings *sentences);
