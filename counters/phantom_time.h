/*
 * Corrects a kernel fault that inflates the enabled and running times of a cgroup's events.
 *
 * While a task has perf events of its own, as a container's first process has until its exec is measured, the kernel
 * sets the cgroup's clock back at each switch to that task from another in the cgroup. Counts stay right, but times
 * grow too fast. A clock event shows by how much: its count is the true time, and its enabled time is inflated.
 */
#pragma once

#include "counters/counters.h"

struct phantom_time {
    const struct counter *clock; /* one of the plan's, or `own`; NULL while there is none */
    struct counters own;
    uint64_t *on_cpu;        /* the inflation in ns, for each of the clock's CPUs */
    uint64_t *subtracted_ns; /* how much has been subtracted from each tally so far */
    uint64_t cpu_ns;         /* the true CPU time, as the clock has counted it */
};

/* Prepares the correction for `counters`, with a clock event of the plan if it has one. */
void phantom_time_init(struct arena *arena, const struct plan *plan, const struct counters *counters,
                       struct phantom_time *phantom);
/* Opens a clock event if the plan had none. This is slow, so call it after the container has been released. */
void phantom_time_watch(struct arena *arena, struct phantom_time *phantom, int cgroup_fd, ranges cpus);
/* Reads the clock, and updates `on_cpu` and `cpu_ns`. */
void phantom_time_measure(struct phantom_time *phantom);
/* The inflation of the counter's times in ns, as last measured. */
uint64_t phantom_time_of(const struct phantom_time *phantom, const struct counter *counter);
/* Measures the inflation, and subtracts it from the tallies. Call it after each counters_read. */
void phantom_time_take_out(struct phantom_time *phantom, struct counters *counters);
void phantom_time_close(struct phantom_time *phantom);
