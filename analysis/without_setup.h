/*
 * Subtracts the runtime's set-up from a report, which leaves what was counted from the program's exec on, as in perf
 * stat. Tables and rules use the result. Stored reports always include the set-up.
 */
#pragma once

#include "model/report.h"

/* Whether counting began only after the set-up: under `stat`, or with a delay. */
bool report_began_after_setup(const struct report *report);
/* Whether the set-up is known for the duration and for every event that has a value. */
bool report_knows_setup(const struct report *report);
bool reports_know_setup(report_list reports);

/*
 * Returns a copy without the set-up; or the report unchanged, if the set-up is unknown or already subtracted. A peak
 * that the set-up may have reached becomes an upper bound. Each number keeps its `setup`, estimated if need be.
 */
struct report report_without_setup(struct arena *arena, const struct report *report);
report_list reports_without_setup(struct arena *arena, report_list reports);

/* The duration including the set-up, even if the set-up has been subtracted from the report. */
uint64_t report_whole_duration_ns(const struct report *report);
