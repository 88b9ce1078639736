/* The resources that every report has: the totals that the kernel keeps for a container's cgroups. */
#pragma once

#include "model/number.h"

/* Stored formulas refer to resources by these values, so never reorder them. */
enum resource {
    RESOURCE_CPU_USER,
    RESOURCE_CPU_SYSTEM,
    RESOURCE_CPU_THROTTLED,
    RESOURCE_CPU_PRESSURE,
    RESOURCE_CPU_STARVED,
    RESOURCE_MEMORY_PRESSURE,
    RESOURCE_IO_PRESSURE,
    RESOURCE_MEMORY_PEAK,
    RESOURCE_MEMORY_REFAULTS,
    RESOURCE_OOM_KILLS,
    RESOURCE_IO_READ,
    RESOURCE_IO_WRITTEN,
    RESOURCE_PIDS_PEAK,
    RESOURCE_MEMORY_ANON_PEAK,
    RESOURCE_PIDS_REFUSED,
    RESOURCE_COUNT,
};

extern const struct number_type resource_types[RESOURCE_COUNT];

/* The resource that is called `name`; RESOURCE_COUNT if there is none. */
enum resource resource_find(const char *name);

/* OOM kills and refused forks count against the whole run, whenever they happened, and are never shown as a rate. */
static inline bool resource_is_kill_or_refusal(size_t resource)
{
    return resource == RESOURCE_OOM_KILLS || resource == RESOURCE_PIDS_REFUSED;
}

/* For a peak that was not measured at the exec: whether `value` is so low that a runtime's set-up may have reached it.
 */
bool peak_may_be_setups(enum resource resource, uint64_t value);
#define SETUPS_PEAK_REASON "an upper bound, since the runtime's set-up may have reached it"
