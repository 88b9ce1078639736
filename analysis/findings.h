/* Why a run was slow, or failed, in plain sentences. A pure function of a report, so it serves stored ones and sums. */
#pragma once

#include "analysis/stalls.h"

/* The last three are only found between two sides: see slowdown.h. */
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
    double ns;           /* of wall-clock time; 0 if it has no such figure */
};
typedef LIST(struct finding) finding_list;

const char *cause_name(enum cause cause);
enum cause stall_cause(enum stall stall);

/* Failures first, then the longest stall of the program's own part. None for a healthy run. */
finding_list findings_of(struct arena *arena, const struct report *whole);
/* As the member "findings". */
void findings_put(struct json_writer *writer, finding_list findings);

/* For the four stalls and CAUSE_PIDS_LIMIT: what happened, as in "held back by its CPU limit of 0.4"; and what to do
 * about it. */
const char *stall_phrase(struct arena *arena, const struct report *report, enum cause cause);
const char *stall_remedy(const struct report *report, enum cause cause);
/* For qsort: the longest first. */
int compare_findings(const void *a, const void *b);
