/*
 * The program's own part of a run: what was counted from its exec on, as perf stat would. The rest is the runtime's
 * set-up. It is for people and gates; a file always holds the whole.
 */
#pragma once

#include "model/report.h"

/* Whether counting began only after the set-up: under `stat`, or with a delay. */
bool report_began_after_setup(const struct report *report);
/* Whether the set-up is known for the duration and for every event that has a value. */
bool report_has_own_part(const struct report *report);
bool reports_have_own_part(report_list reports);

/*
 * The report itself if it has no own part, or is one. A peak that the set-up may have reached becomes an upper bound.
 * Each number keeps its `setup`, which is estimated for a resource that lacks it.
 */
struct report report_own_part(struct arena *arena, const struct report *report);
report_list reports_own_part(struct arena *arena, report_list reports);

/* With the set-up, whether or not that has been taken out. */
uint64_t report_whole_duration_ns(const struct report *report);
