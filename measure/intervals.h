/* -D and -I for the container of "run", by taking readings while it runs. */
#pragma once

#include "measure/own_runs.h"
#include "measure/printer.h"

/* Start with the first two, for each run. */
struct pace {
    struct arena *arena;
    struct printer *printer;
    uint64_t due_ns; /* CLOCK_MONOTONIC */
    bool has_origin, has_earlier;
    struct report origin;  /* the reading at the end of the delay */
    struct report earlier; /* at the end of the last interval; only its numbers change */
};

/* For poll; -1 if nothing is due. */
int pace_timeout_ms(const struct pace *pace);
/* Does what is due, if anything. */
void pace_keep(struct pace *pace, struct own_runs *runs);
/* Prints the last interval, and takes the delay out of the report. */
void pace_finish(struct pace *pace, struct report *report);
