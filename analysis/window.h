/* A window of a run, as a report: the difference between two readings of the run's history. */
#pragma once

#include "model/report.h"

/*
 * The numbers between the first and the last of `readings`, which are two or more of the report's history, oldest
 * first. The result has no history, timeline or tables, its metrics are not evaluated, and it points into `report`.
 */
struct report report_between(struct arena *arena, const struct report *report, reading_list readings);

/* A copy that has a history, made from the timeline if the report has none. */
struct report report_with_history(struct arena *arena, const struct report *report);

/*
 * The shortest window that the history allows around the wall-clock times from `since` to `until`; either is 0 for no
 * bound. It has the parts of the history and the incidents that lie within. Fails if the run has no time in that range.
 */
int report_window(struct arena *arena, const struct report *report, uint64_t since, uint64_t until,
                  struct report *window, struct error *error);
