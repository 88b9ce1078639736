/* The pictures of a comparison, for a page. */
#pragma once

#include "analysis/comparison.h"

/* A dot for each run of each side, on one axis. */
void plot_runs(struct text *out, const struct comparison *comparison, const struct row *row);
/* A bar for each side, as long as it took, and divided by what it did meanwhile. */
void plot_time(struct text *out, const struct comparison *comparison);

/* From `low` to `high`, in equal round steps. */
struct axis {
    double low, high, step;
};

struct axis axis_around(double least, double most, const char *unit);
size_t axis_marks(struct axis axis);
/* From 0 to 100. */
double axis_percent(struct axis axis, double value);
const char *axis_label(struct arena *arena, double value, const char *unit);
