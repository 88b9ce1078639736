/* Formats the values and changes of a comparison for people, so that all output formats agree. */
#pragma once

#include "analysis/change.h"

/* A value with its unit: "1.25 s", "40.2 MiB", "20,025". */
const char *quantity_shown(struct arena *arena, double value, const char *unit);
/* The mean with its unit, after "≤" if it is an upper bound or "~" if it is inexact. "-" if there is no value. */
const char *mean_shown(struct arena *arena, const struct distribution *distribution);
/* The lowest and highest value, as in "101–110 ms"; "" if they are equal or unknown. */
const char *range_shown(struct arena *arena, const struct distribution *distribution);

/* Whether change_shown gives that change as "37 times", and not in percent. */
bool is_shown_as_factor(double percent);
/* "+4.1%", "37 times" or "from 0"; "" for NaN. */
const char *change_shown(struct arena *arena, double percent);
/* "+2.0% to +6.3%" or "35 to 39 times"; "" if it is not known. */
const char *interval_shown(struct arena *arena, struct percentages change);
