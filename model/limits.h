/* The cgroup limits that applied to a container, and its requests. */
#pragma once

#include "base/json_writer.h"

#include <stdint.h>

/* A limit of 0 means that there is none. */
struct limits {
    bool are_known;
    /* The tightest limits on the container's cgroup or on any of its ancestors. */
    double cpus;
    uint64_t memory_bytes, pids;
    bool cpus_inherited, memory_inherited, pids_inherited; /* that limit is an ancestor's, which others share */
    double parent_cpus;                                    /* the tightest CPU limit of the ancestors alone */
    bool parent_throttled_most;                            /* an ancestor's limit throttled more than its own did */
    bool parent_memory_reached;                            /* an ancestor reached its memory limit during the run */
    bool have_changed;                                     /* limits changed during the run; these are the latest */
    /* Limits on cgroups inside the container: the CPU limit if it throttled most of all, and others if reached. */
    double inner_cpus;
    uint64_t inner_memory_bytes, inner_pids;
    bool hung_at_memory_limit; /* a task waited at the memory limit, because the OOM killer is disabled */
    uint64_t longest_stall_ns; /* the longest time for which a CPU limit can throttle at once. Not stored. */
};

/* Whether the container's throttling comes from an ancestor's CPU limit. */
static inline bool limits_parent_throttles(const struct limits *limits)
{
    return limits->cpus_inherited || limits->parent_throttled_most;
}

/* Whether a memory peak came within a tenth of a limit, so that the limit had an effect. False for no limit. */
static inline bool memory_is_near_limit(uint64_t peak_bytes, uint64_t limit_bytes)
{
    return limit_bytes && peak_bytes >= limit_bytes / 10 * 9;
}

/* Writes the limits as a JSON object under `key`, or null if they are not known. */
void limits_put(struct json_writer *writer, const char *key, const struct limits *limits);
/* Reads what limits_put wrote. Anything but an object, NULL included, gives limits that are not known. */
struct limits limits_get(const struct json *object);
/* Such as "0.4 CPUs, 40 MiB of memory". NULL if there are no limits, or they are not known. */
const char *limits_shown(struct arena *arena, const struct limits *limits);

/* The CPU shares that stand for a request of one CPU, and the fewest that the kernel takes. */
enum { SHARES_OF_A_CPU = 1024, LEAST_SHARES = 2 };

/* What the container asked to have kept for it as it started. A request of 0 means that there is none. */
struct requests {
    bool are_known;
    double cpus; /* its CPU shares, as Kubernetes converts them */
    uint64_t memory_bytes;
    bool memory_is_estimate; /* Kubernetes tells a runtime this request only to a thousandth of the node's memory */
};

/* Write and read the member "requests" of a report. Nothing is written unless they are known. */
void requests_put(struct json_writer *writer, const struct requests *requests);
struct requests requests_get(const struct json *report);
/* Such as "0.5 CPUs, ~256 MiB of memory". NULL if there are no requests, or they are not known. */
const char *requests_shown(struct arena *arena, const struct requests *requests);
