/* A part of one run's time, as a report. A peak stays that of the whole run so far. */
#pragma once

#include "model/report.h"

/* What was counted after an earlier view of the same run. */
struct report report_since(struct arena *arena, const struct report *now, const struct report *before);
/* Makes a copy of an earlier view into one that report_since takes for the present one. */
void report_take_counts(struct report *earlier, const struct report *now);
/* What was counted after a time, estimated from the timeline if the run started earlier. */
struct report report_since_time(struct arena *arena, const struct report *report, uint64_t time);
