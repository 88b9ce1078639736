/* Maintains the Node's annotations oci-perf/pmu and oci-perf/summary: schedules summaries, patches and retries. */
#pragma once

#include "node/abilities.h"
#include "node/api.h"
#include "node/tracker.h"

enum { ANNOTATIONS_ROOM = 8192 };

struct annotations {
    char pmu[ANNOTATIONS_ROOM], summary[ANNOTATIONS_ROOM]; /* a summary of "" is not sent */
};

/* The caller sets the members above the blank line. With `removes`, only `api` and `interval_ns` are needed. */
struct annotator {
    const struct api *api;
    struct tracker *tracker;
    const struct abilities *abilities;
    struct plugin *plugin; /* may be NULL */
    uint64_t interval_ns;
    size_t top;
    bool removes;

    struct plugin_state plugin_state; /* at the last step */
    struct annotations wanted, sent;
    uint64_t next_summary, next_attempt, sent_at; /* monotonic; next_attempt is 0 while nothing is to be sent */
    unsigned failures;
};

/* Makes the summary or patch that is due, and logs a failure. Returns the next due time (CLOCK_MONOTONIC). */
uint64_t annotator_step(struct annotator *annotator);
/* Has the next step patch the Node although nothing has changed, unless a patch is still to come anyway. */
void annotator_repeat(struct annotator *annotator);
/* Patches the Node once. Retries a transient failure, for up to five attempts within 20 s. */
int annotator_once(struct annotator *annotator, struct error *error);
