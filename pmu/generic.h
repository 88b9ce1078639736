/* The names that the kernel itself maps to each CPU's events. */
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

/* Hardware and software events; the last has no name. */
extern const struct generic_event generic_events[];

/* Also takes cache events, TYPE[-OPERATION][-RESULT]. */
bool generic_lookup(const char *name, uint32_t *type, uint64_t *config);
/* The usual spelling of every valid cache event. */
strings generic_cache_names(struct arena *arena);
