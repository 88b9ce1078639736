/* What the kernel itself accounts to a container, beside its perf events: totals, limits, and how it ended. */
#pragma once

#include "base/json_writer.h"
#include "base/status.h"

/* Stored formulas refer to these by number, so a new one goes at the end. */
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
    RESOURCE_COUNT,
};

/* Over several runs, a counter is summed and a peak takes the maximum. */
enum number_kind { KIND_COUNTER, KIND_PEAK };

struct resource_type {
    const char *name, *unit;
    enum number_kind kind;
    const char *description;
};

extern const struct resource_type resource_types[RESOURCE_COUNT];

/* RESOURCE_COUNT if there is none of that name. */
enum resource resource_find(const char *name);

/* One resource of one run. */
struct total {
    uint64_t value;
    enum status status;
    const char *reason;
};

/* The tightest of the container's own and its ancestors'. 0 is no limit. */
struct limits {
    bool are_known;
    double cpus;
    uint64_t memory_bytes, pids;
    bool cpus_inherited, memory_inherited; /* it is an ancestor's, and so shared with others */
    double parent_cpus;                    /* the tightest of the ancestors' alone */
    bool parent_throttled_most;
    bool have_changed; /* while the container ran; these are the latest */
};

static inline bool limits_parent_throttles(const struct limits *limits)
{
    return limits->cpus_inherited || limits->parent_throttled_most;
}

/* Those that are not known are null. */
void limits_put(struct json_writer *writer, const char *key, const struct limits *limits);
struct limits limits_get(const struct json *object);

/* How the container's first process ended. */
struct exit_state {
    enum { EXIT_NOT_KNOWN, EXIT_BY_CODE, EXIT_BY_SIGNAL } how;
    unsigned number;
};

/* From a status as wait(2) gives it. */
struct exit_state exit_state_of(int wait_status);
bool exit_is_failure(struct exit_state exit);

/* The part of a count from before the program's exec, which is the runtime's set-up. */
struct setup_part {
    bool is_known;
    uint64_t value;
    uint64_t error; /* by how much it may be off, either way; 0 if it is exact */
};
