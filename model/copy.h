/* Copying reports. */
#pragma once

#include "model/report.h"

/*
 * Returns a copy whose numbers, metrics and tables may be changed, but not added to. Its strings, timelines and table
 * rows still point into the original.
 */
struct report report_copy(struct arena *arena, const struct report *report);
/* Removes the timeline from a copy. */
void report_drop_timeline(struct report *copy);
/* Removes the tables of stacks, which are large, from a copy. */
void report_drop_stacks(struct report *copy);
/*
 * Returns a copy that is independent of the original, and points only into the interner's arena. A decoded report holds
 * its whole JSON tree, and an independent copy takes a tenth of that memory.
 */
struct report report_intern(struct interner *interner, const struct report *report);

/* The context of collect_report. */
struct collection {
    report_list *reports;
    size_t limit; /* visiting stops at this many reports; 0 for no limit */
    struct interner interner;
};

#define COLLECTION(list, most, in) (&(struct collection){list, most, {.arena = (in)}})
/* Appends an independent copy of each report to a struct collection. */
report_visitor collect_report;
