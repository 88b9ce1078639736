/* The tracepoints in tracefs. */
#pragma once

#include "pmu/machine.h"

struct tracepoint {
    const char *name; /* "subsystem:event" */
    uint64_t id;
};
typedef LIST(struct tracepoint) tracepoint_list;

/* Both parts may be globs. Fails only if tracefs cannot be read. */
int tracepoints_match(struct machine *machine, const char *subsystem, const char *event, tracepoint_list *matches,
                      struct error *error);
/* Without their ids, which take a read each. */
strings tracepoint_names(struct machine *machine, const char *subsystem);
