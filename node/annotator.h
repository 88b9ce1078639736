/* Keeps the Node's two annotations: when to summarise, when to patch, and when to try again. */
#pragma once

#include "node/abilities.h"
#include "node/api.h"
#include "node/tracker.h"

enum { ANNOTATIONS_ROOM = 8192 };

struct annotations {
    char pmu[ANNOTATIONS_ROOM], summary[ANNOTATIONS_ROOM]; /* a summary of "" is not sent */
};

struct annotator {
    const struct api *api;
    struct tracker *tracker;
    const struct abilities *abilities;
    struct plugin *plugin; /* may be NULL */
    uint64_t interval_ns;
    size_t top;
    bool removes;

    struct plugin_state plugin_state; /* as it was last looked at */
    struct annotations wanted, sent;
    uint64_t next_summary, next_attempt, sent_at; /* monotonic; next_attempt is 0 while nothing is to be sent */
    unsigned failures;
};

/* Does what is due, and returns when to call again. */
uint64_t annotator_step(struct annotator *annotator);
/* One patch, with a few retries. */
int annotator_once(struct annotator *annotator, struct error *error);
