/* Explains in sentences why a run was slow or failed. It needs only the report, so it also works on sums. */
#pragma once

#include "analysis/stalls.h"

/* The last three causes are found only by comparing two sides: see slowdown.h. */
enum cause {
    CAUSE_OOM_KILL,
    CAUSE_PIDS_LIMIT,
    CAUSE_FAILED,
    CAUSE_CPU_LIMIT,
    CAUSE_CPU_CONTENTION,
    CAUSE_MEMORY_LIMIT,
    CAUSE_IO,
    CAUSE_MORE_WORK,
    CAUSE_SLOWER_CPU,
    CAUSE_IDLE,
    CAUSE_COUNT,
};

struct finding {
    enum cause cause;
    const char *message; /* may hold a neighbour's name, which is a tenant's text */
    double ns;           /* the wall-clock time that was lost; 0 if that is not measured */
};
typedef LIST(struct finding) finding_list;

/* The name that JSON output uses, such as "cpu_limit". The string is static. */
const char *cause_name(enum cause cause);
enum cause stall_cause(enum stall stall);

/* Lists the failures, and then the stalls, longest first. The runtime's set-up is ignored. Empty for a healthy run. */
finding_list findings_of(struct arena *arena, const struct report *whole);
/* Writes the member "findings" into the JSON object that is open. */
void findings_put(struct json_writer *writer, finding_list findings);

/* Says what happened, as in "held back by its CPU limit of 0.4". `cause` is a stall's, or CAUSE_PIDS_LIMIT. */
const char *stall_phrase(struct arena *arena, const struct report *report, enum cause cause);
/* A static sentence that says what to do about the same causes. */
const char *stall_remedy(const struct report *report, enum cause cause);
/* For qsort: the longest first. */
int compare_findings(const void *a, const void *b);
