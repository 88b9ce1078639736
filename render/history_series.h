/* What the charts of a run's history show, in a terminal and in HTML. */
#pragma once

#include "model/report.h"

/* The stalls that the charts draw, ended by RESOURCE_COUNT. */
extern const enum resource charted_stalls[];

/* A copy whose history is the finer of its history and its timeline. That has no readings if it has under three steps.
 */
struct report report_for_charts(struct arena *arena, const struct report *report);
/* The amount per second of a column in the step that ends with the reading `end`. */
double step_rate(const struct history_reading *end, unsigned column);
/* The share of that step, from 0 to 1, which one of `charted_stalls` took. */
double step_share(const struct history_reading *end, enum resource stall);
/* The readings that cover the last hour. */
reading_list last_hour(reading_list readings);
