/* Looks up the kernel's tracepoints in tracefs. If that is not mounted, uses a private mount. */
#pragma once

#include "pmu/machine.h"

struct tracepoint {
    const char *name; /* "subsystem:event" */
    uint64_t id;
};
typedef LIST(struct tracepoint) tracepoint_list;

/* Appends the tracepoints that match two names or globs. Fails only if tracefs cannot be read. */
int tracepoints_match(struct machine *machine, const char *subsystem, const char *event, tracepoint_list *matches,
                      struct error *error);
/* "SUBSYSTEM:EVENT" for each tracepoint of the matching subsystems. Reads no ids; empty without tracefs. */
strings tracepoint_names(struct machine *machine, const char *subsystem);
