/* The result of perf_event_open(2) for one event. It is plain data, since the shared backend stores it in a map. */
#pragma once

#include "pmu/event.h"

enum {
    OPEN_USER_ONLY = 1,   /* the kernel allowed the event only with ":u" */
    OPEN_LEFT_GROUP = 2,  /* the event counts alone, since its weak group had no room */
    OPEN_GROUP_FULL = 4,  /* the event would open alone, but not in its group */
    OPEN_KERNEL_ONLY = 8, /* only ":u" is allowed, with which the event would read a false zero */
    OPEN_BAD_FILTER = 16,
    OPEN_NEEDS_CPUS = 32, /* the event has cpu= terms, which a task's counters cannot obey */
    /* This bit and those above it: one for each encoding that its kind of core does not have. */
    OPEN_FIRST_MISSING = 256,
};

enum { MOST_PARTIAL_ENCODINGS = 16 };

struct open_result {
    int32_t error; /* an errno value, or 0 */
    uint32_t flags;
};

/* Whether an event that opened counts with its encoding `index`; a kind of core may lack the event. */
static inline bool open_result_has_encoding(struct open_result result, size_t index)
{
    return index >= MOST_PARTIAL_ENCODINGS || !(result.flags & (unsigned)OPEN_FIRST_MISSING << index);
}

/* STATUS_COUNTED if the event counts. Otherwise the status to report, with the cause and remedy in `reason`. */
enum status open_result_status(struct arena *arena, const struct event *event, struct open_result result,
                               const char **reason);
/* Advice on what would let this process count when the kernel denies it, given the capabilities that it has. */
const char *perf_access_remedy(struct arena *arena);
