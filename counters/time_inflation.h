/*
 * Corrects a kernel fault that inflates the enabled and running times of a cgroup's events.
 *
 * While a task has perf events of its own, as a container's first process has until its exec is measured, the kernel
 * sets the cgroup's clock back at each switch to that task from another in the cgroup. Counts stay right, but times
 * grow too fast. A clock event shows by how much: its count is the true time, and its enabled time is inflated.
 */
#pragma once

#include "counters/counters.h"

struct time_inflation {
    const struct counter *clock; /* one of the plan's, or `own`; NULL while there is none */
    struct counters own;
    uint64_t *on_cpu;        /* the inflation in ns, for each of the clock's CPUs */
    uint64_t *subtracted_ns; /* how much has been subtracted from each tally so far */
    uint64_t cpu_ns;         /* the true CPU time, as the clock has counted it */
};

/* Prepares the correction for `counters`, with a clock event of the plan if it has one. */
void time_inflation_init(struct arena *arena, const struct plan *plan, const struct counters *counters,
                         struct time_inflation *inflation);
/* Opens a clock event if the plan had none. This is slow, so call it after the container has been released. */
void time_inflation_open_clock(struct arena *arena, struct time_inflation *inflation, int cgroup_fd, ranges cpus);
/* Reads the clock, and updates `on_cpu` and `cpu_ns`. */
void time_inflation_measure(struct time_inflation *inflation);
/* The inflation of the counter's times in ns, as last measured. */
uint64_t time_inflation_of(const struct time_inflation *inflation, const struct counter *counter);
/* Measures the inflation, and subtracts it from the tallies. Call it after each counters_read. */
void time_inflation_subtract(struct time_inflation *inflation, struct counters *counters);
void time_inflation_close(struct time_inflation *inflation);
