/* Answers the front's questions, on a thread of its own. It listens on nothing. */
#pragma once

#include "node/tracker.h"

struct responder {
    struct tracker *tracker;
    const char *front_name; /* of a front in another process, to which it connects again and again */
    int link;               /* or else its end of a socket pair, which it takes over */
    int stop_fd;
    pthread_t thread;
};

int responder_start(struct responder *responder, struct error *error);
/* Once `stop_fd` is readable. */
void responder_stop(struct responder *responder);
