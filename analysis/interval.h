/* The part of a run that lies in an interval of time, as a report. A peak stays the peak of the whole run so far. */
#pragma once

#include "model/report.h"

/* Subtracts `before`, an earlier reading of the same run, from `now`. The result has no timeline, and points into
 * `now`. */
struct report report_since(struct arena *arena, const struct report *now, const struct report *before);
/* As report_since, but the result keeps the part of the timeline that lies after `before`. */
struct report report_since_with_timeline(struct arena *arena, const struct report *now, const struct report *before);
/* Estimates from the timeline what was counted after a wall-clock time. Tables have no timeline, and are left out. */
struct report report_since_time(struct arena *arena, const struct report *report, uint64_t time);
/* Scales the counters, other than kills and refusals, to another duration. Marks them as estimates, unless `reason` is
 * NULL. */
void report_extrapolate(struct report *interval, uint64_t duration_ns, const char *reason);
