/*
 * While a task in a cgroup has perf events of its own, as the first process has its twins, the kernel sets the cgroup's
 * clock back at each switch to that task from another of the cgroup. Counts stay right, but the times of the cgroup's
 * events grow by what never passed. A clock event tells by how much: its count is true, and its time is not.
 */
#pragma once

#include "counters/counters.h"

struct phantom_time {
    const struct counter *clock; /* one of the plan's, or `own`; NULL while there is none */
    struct counters own;
    uint64_t *on_cpu;       /* for each of the clock's CPUs */
    uint64_t *taken_out_ns; /* of each tally so far */
    uint64_t cpu_ns;        /* that the clock has counted */
};

/* Uses a clock of the plan, if it has one. */
void phantom_time_init(struct arena *arena, const struct plan *plan, const struct counters *counters,
                       struct phantom_time *phantom);
/* Opens a clock if the plan had none. That takes as long as opening an event, so the container should not wait. */
void phantom_time_watch(struct arena *arena, struct phantom_time *phantom, int cgroup_fd, ranges cpus);
/* Reads the clock. */
void phantom_time_measure(struct phantom_time *phantom);
/* As last measured. */
uint64_t phantom_time_of(const struct phantom_time *phantom, const struct counter *counter);
/* After each reading of the counters: measures, and corrects their tallies. */
void phantom_time_take_out(struct phantom_time *phantom, struct counters *counters);
void phantom_time_close(struct phantom_time *phantom);
