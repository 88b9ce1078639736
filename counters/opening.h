/* The result of perf_event_open(2) for one event. It is plain data, since the shared backend stores it in a map. */
#pragma once

#include "pmu/event.h"

enum {
    OPENING_USER_ONLY = 1,   /* the kernel allowed the event only with ":u" */
    OPENING_LEFT_GROUP = 2,  /* the event counts alone, since its weak group had no room */
    OPENING_GROUP_FULL = 4,  /* the event would open alone, but not in its group */
    OPENING_KERNEL_ONLY = 8, /* only ":u" is allowed, with which the event would read a false zero */
    OPENING_BAD_FILTER = 16,
    OPENING_NEEDS_CPUS = 32, /* the event has cpu= terms, which a task's counters cannot obey */
    /* This bit and those above it: one for each encoding that its kind of core does not have. */
    OPENING_FIRST_MISSING = 256,
};

enum { MOST_PARTIAL_ENCODINGS = 16 };

struct opening {
    int32_t error; /* an errno value, or 0 */
    uint32_t flags;
};

/* Whether an event that opened counts with its encoding `index`; a kind of core may lack the event. */
static inline bool opening_has_encoding(struct opening opening, size_t index)
{
    return index >= MOST_PARTIAL_ENCODINGS || !(opening.flags & (unsigned)OPENING_FIRST_MISSING << index);
}

/* STATUS_COUNTED if the event counts. Otherwise the status to report, with the cause and remedy in `reason`. */
enum status opening_status(struct arena *arena, const struct event *event, struct opening opening, const char **reason);
/* Advice on what would let this process count when the kernel denies it, given the capabilities that it has. */
const char *opening_remedy(struct arena *arena);
