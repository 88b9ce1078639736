/* The causes that slow or end a container, and the limits that would remove them. */
#pragma once

#include "base/json_writer.h"

/* The last three causes are found only by comparing two sides: see analysis/slowdown.h. */
enum cause {
    CAUSE_OOM_KILL,
    CAUSE_PIDS_LIMIT,
    CAUSE_FAILED,
    CAUSE_CPU_LIMIT,
    CAUSE_CPU_CONTENTION,
    CAUSE_MEMORY_LIMIT,
    CAUSE_IO,
    CAUSE_MORE_WORK,
    CAUSE_SLOWER_CPU,
    CAUSE_IDLE,
    CAUSE_COUNT,
};

/* The name that JSON output uses, such as "cpu_limit". The string is static. */
const char *cause_name(enum cause cause);
/* The reverse; CAUSE_COUNT for NULL or an unknown name. */
enum cause cause_find(const char *name);

/* Whether the cause makes a container wait, so that its cost is a time. */
static inline bool cause_is_stall(enum cause cause)
{
    return cause >= CAUSE_CPU_LIMIT && cause <= CAUSE_IO;
}

/* The value to which a limit should be raised. At most one is set; with none, there is no number to give. */
struct remedy {
    double cpus;
    uint64_t memory_bytes, pids;
    bool is_lower_bound; /* the container needs at least this, and may need more */
};

/* Writes the member "remedy", which is null if there is no number. */
void remedy_put(struct json_writer *writer, const struct remedy *remedy);
/* Reads that member of `object`. */
struct remedy remedy_get(const struct json *object);
