/* The totals of the cgroups inside a container; see inner.h. BPF programs include this too. */
#pragma once

#include <linux/types.h>

#define INNER_NESTINGS 4

/* The limit of one kind that had the most hits; see limit_hits. */
struct inner_limit {
    __u64 hits;
    __u64 value; /* in bytes or pids; a CPU limit in billionths of a CPU */
};

struct inner_totals {
    /*
     * By how many other throttled cgroups lie between the cgroup and the container. Those of one index never lie inside
     * each other, so their times add up. Nested limits throttle the same tasks at the same time, so theirs do not.
     */
    __u64 throttled_ns[INNER_NESTINGS];
    __u64 oom_kills, pids_refused;
    __u64 hangs; /* cgroups in which a task waited for memory with the OOM killer disabled */
    struct inner_limit cpus, memory, pids;
};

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
