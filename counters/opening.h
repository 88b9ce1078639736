/* What the kernel made of one event. Plain data, since the shared backend keeps it in a map. */
#pragma once

#include "pmu/event.h"

enum {
    OPENING_USER_ONLY = 1,   /* ":u" was forced */
    OPENING_LEFT_GROUP = 2,  /* it counts alone, since its weak group had no room */
    OPENING_GROUP_FULL = 4,  /* it would open alone, but not in its group */
    OPENING_KERNEL_ONLY = 8, /* with ":u" it would read a false zero */
    OPENING_BAD_FILTER = 16,
    OPENING_NEEDS_CPUS = 32, /* it has cpu= terms, and a task's events follow it to every CPU */
    OPENING_FIRST_MISSING =
        256, /* from here on, a bit for each of its encodings that this kind of core does not have */
};

enum { MOST_PARTIAL_ENCODINGS = 16 };

struct opening {
    int32_t error; /* an errno value, or 0 */
    uint32_t flags;
};

/* Of an event that has opened. */
static inline bool opening_has_encoding(struct opening opening, size_t index)
{
    return index >= MOST_PARTIAL_ENCODINGS || !(opening.flags & (unsigned)OPENING_FIRST_MISSING << index);
}

/* STATUS_COUNTED if the event counts; else the refusal, with the cause and its remedy. */
enum status opening_status(struct arena *arena, const struct event *event, struct opening opening, const char **reason);
/* What would let this process count when the kernel denies it, given the capabilities that it has already. */
const char *opening_remedy(struct arena *arena);
