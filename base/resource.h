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
    RESOURCE_MEMORY_ANON_PEAK,
    RESOURCE_PIDS_REFUSED,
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

/* OOM kills and refused forks belong to the run whenever they happened, and are never shown as a rate. */
static inline bool resource_is_kill_or_refusal(size_t resource)
{
    return resource == RESOURCE_OOM_KILLS || resource == RESOURCE_PIDS_REFUSED;
}

/* The part of a count from before the program's exec, which is the runtime's set-up. Of a peak: its value then. */
struct setup_part {
    bool is_known;
    uint64_t value;
    uint64_t error; /* by how much it may be off, either way; 0 if it is exact */
};

/* For a peak whose set-up was not measured: whether it is so low that a runtime's set-up may have reached it. */
bool peak_may_be_setups(enum resource resource, uint64_t value);
#define SETUPS_PEAK_REASON "an upper bound, since the runtime's set-up may have reached it"

/* One resource of one run. */
struct total {
    uint64_t value;
    enum status status;
    bool is_upper_bound; /* of a peak that something else may have reached; its status is then STATUS_SCALED */
    const char *reason;
    struct setup_part setup;
};

/* The tightest of the container's own and its ancestors'. 0 is no limit. */
struct limits {
    bool are_known;
    double cpus;
    uint64_t memory_bytes, pids;
    bool cpus_inherited, memory_inherited, pids_inherited; /* it is an ancestor's, and so shared with others */
    double parent_cpus;                                    /* the tightest of the ancestors' alone */
    bool parent_throttled_most;
    bool parent_memory_reached; /* an ancestor came to its memory limit during the run */
    bool have_changed;          /* while the container ran; these are the latest */
    /* Of cgroups inside the container: the CPU limit that throttled most of all, and the others that were reached. */
    double inner_cpus;
    uint64_t inner_memory_bytes, inner_pids;
    bool hung_at_memory_limit; /* a task waited there, since the OOM killer is disabled */
    uint64_t longest_stall_ns; /* for which a CPU limit can throttle at a time. Not stored. */
};

static inline bool limits_parent_throttles(const struct limits *limits)
{
    return limits->cpus_inherited || limits->parent_throttled_most;
}

/* Whether a peak of memory came so near to a limit that the limit was in effect. False without a limit. */
static inline bool memory_is_near_limit(uint64_t peak_bytes, uint64_t limit_bytes)
{
    return limit_bytes && peak_bytes >= limit_bytes / 10 * 9;
}

/* Those that are not known are null. */
void limits_put(struct json_writer *writer, const char *key, const struct limits *limits);
struct limits limits_get(const struct json *object);

/* How the container's first process ended. */
struct exit_state {
    enum { EXIT_NOT_KNOWN, EXIT_BY_CODE, EXIT_BY_SIGNAL } how;
    unsigned number;
    enum { STOPPER_NOT_KNOWN, STOPPER_ENGINE, STOPPER_NONE } stopper; /* who asked it to end */
};

enum { SHELL_SIGNAL_BASE = 128 };

/* From a status as wait(2) gives it. */
struct exit_state exit_state_of(int wait_status);
/* Whether it is known to be anything but exit code 0. */
bool exit_is_nonzero(struct exit_state exit);
/* The signal that ended it, or for which its exit code stands in a shell and in conmon; or 0. */
unsigned exit_signal(struct exit_state exit);
