/* Between counters and reports: a plan gives a report its events, and tallies give those their values. */
#pragma once

#include "counter/counters.h"
#include "report/report.h"

/* For each event of a report, how many tallies in a row are its own; or one of these. */
enum { SOURCE_NONE = 0, SOURCE_DURATION = -1 };
typedef LIST(int) source_list;

/* The events that count have no value until the first measure_apply. */
source_list measure_describe(struct arena *arena, const struct plan *plan, const struct opening *openings,
                             struct report *report);
size_t measure_tally_count(source_list sources);
/* For a report in which nothing counts. */
const char *measure_first_refusal(const struct report *report, source_list sources);
/* `gap` is NULL, or why some CPU's share is missing. Allocates only the first time. */
void measure_apply(struct arena *arena, struct report *report, source_list sources, tally_list tallies,
                   uint64_t duration_ns, const char *gap);
void measure_host(struct arena *arena, struct report *report);
