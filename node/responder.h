/* The responder: the part of the agent that answers the front's scrapes and queries. It listens on nothing. */
#pragma once

#include "node/queries.h"
#include "node/tracker.h"

struct responder {
    struct tracker *tracker;
    const char *front_name; /* names a front in another process, to which the responder keeps reconnecting */
    int link;               /* if `front_name` is NULL: one end of a socket pair, which the responder closes */
    int stop_fd;
    struct queries queries;
};

/* A thread's function: serves a struct responder until its `stop_fd` is readable or its socket pair closes. */
void *responder_run(void *responder);
