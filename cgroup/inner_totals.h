/* The totals of the cgroups inside a container that the kernel does not add up; see inner.h. BPF uses this too. */
#pragma once

#include <linux/types.h>

#define INNER_NESTINGS 4

/* Of the limits of one kind, the limit with the most hits, as limit_hits defines them. */
struct inner_limit {
    __u64 hits;
    __u64 value; /* in bytes or pids; a CPU limit in billionths of a CPU */
};

struct inner_totals {
    /*
     * Indexed by the number of throttled cgroups between a cgroup and the container. Cgroups with one index are never
     * nested, so their times add up. Nested limits throttle the same tasks at once, so different indexes overlap.
     */
    __u64 throttled_ns[INNER_NESTINGS];
    __u64 oom_kills, pids_refused;
    __u64 hangs; /* cgroups in which a task waited for memory with the OOM killer disabled */
    struct inner_limit cpus, memory, pids;
};

/* Replaces `kept` if `value` is a limit, which 0 is not, and has more hits. */
static inline void inner_limit_keep_most_hit(struct inner_limit *kept, __u64 hits, __u64 value)
{
    if (value && hits > kept->hits)
        *kept = (struct inner_limit){hits, value};
}

/* Adds `more` to `sum`. */
static inline void inner_totals_add(struct inner_totals *sum, const struct inner_totals *more)
{
    for (int i = 0; i < INNER_NESTINGS; i++)
        sum->throttled_ns[i] += more->throttled_ns[i];
    sum->oom_kills += more->oom_kills;
    sum->pids_refused += more->pids_refused;
    sum->hangs += more->hangs;
    inner_limit_keep_most_hit(&sum->cpus, more->cpus.hits, more->cpus.value);
    inner_limit_keep_most_hit(&sum->memory, more->memory.hits, more->memory.value);
    inner_limit_keep_most_hit(&sum->pids, more->pids.hits, more->pids.value);
}
