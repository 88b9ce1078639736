/* A report that was read holds its whole JSON tree. Whoever keeps many of them keeps copies, at a tenth of the size. */
#pragma once

#include "model/report.h"

/* Points to nothing outside the interner's arena. Of its lists, only the notes and labels may be added to. */
struct report report_keep(struct interner *interner, const struct report *report);
/* The same without its timeline and attribution. */
struct report report_keep_totals(struct interner *interner, const struct report *report);

/* The report lives in `arena`, which is freed afterwards unless the visitor adopts it. Returns whether to go on. */
typedef bool report_visitor(void *context, struct arena *arena, const struct report *report);

struct collection {
    report_list *reports;
    size_t limit; /* 0 for none */
    struct interner interner;
};

#define COLLECTION(list, most, in) (&(struct collection){list, most, {.arena = (in)}})
/* A visitor that keeps each report in a struct collection. */
report_visitor collect_report;
