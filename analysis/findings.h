/* Explains in sentences why a run was slow or failed. It needs only the report, so it also works on sums. */
#pragma once

#include "analysis/stalls.h"

/* When a cause applies. Only a running container's findings tell the present from the past. */
enum tense { TENSE_NONE, TENSE_NOW, TENSE_PAST };

struct finding {
    enum cause cause;
    const char *message; /* may hold a neighbour's name, which is a tenant's text */
    double ns;           /* the wall-clock time that was lost in the whole report; 0 if that is not measured */
    struct remedy remedy;
    enum tense tense;
};
typedef LIST(struct finding) finding_list;

enum cause stall_cause(enum stall stall);

/* Lists the failures, and then the stalls, longest first. The runtime's set-up is ignored. Empty for a healthy run. */
finding_list findings_of_whole(struct arena *arena, const struct report *whole);
/* The same, but a running container's list begins with what holds it back now, and tells the rest as past. */
finding_list findings_of(struct arena *arena, const struct report *whole);
/* The first with that cause, or NULL. */
const struct finding *findings_find(finding_list findings, enum cause cause);
/* Writes the member "findings" into the JSON object that is open. */
void findings_put(struct json_writer *writer, finding_list findings);

/* Says what happened, as in "held back by its CPU limit of 0.4". `cause` is a stall's, or CAUSE_PIDS_LIMIT. */
const char *stall_phrase(struct arena *arena, const struct report *report, enum cause cause);
/* Says how many processes were killed, for CAUSE_OOM_KILL, or refused, for CAUSE_PIDS_LIMIT; and at which limit. */
const char *refusal_phrase(struct arena *arena, const struct report *report, enum cause cause);
/* For qsort: the longest first. */
int compare_findings(const void *a, const void *b);
