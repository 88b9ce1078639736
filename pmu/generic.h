/* perf's generic events, such as "cycles" and "LLC-loads", which the kernel maps to each CPU's own events. */
#pragma once

#include "base/arena.h"

/* Not in the headers of kernels before 5.13. */
enum { SOFTWARE_CGROUP_SWITCHES = 11 };

struct generic_event {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
    const char *description;
};

/* The hardware and software events. The array ends with an entry without a name. */
extern const struct generic_event generic_events[];

/* Finds a name in generic_events, or parses a cache event, CACHE[-OPERATION][-RESULT]. False if it is neither. */
bool generic_lookup(const char *name, uint32_t *type, uint64_t *config);
/* The usual spelling of every valid cache event. */
strings generic_cache_names(struct arena *arena);
