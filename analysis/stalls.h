/* For how much of a run's wall-clock time each cause kept it from running. docs/findings.md has the rules in words. */
#pragma once

#include "model/report.h"

enum stall { STALL_CPU_LIMIT, STALL_CPU_CONTENTION, STALL_MEMORY, STALL_IO, STALL_COUNT };

struct stalls {
    double ns[STALL_COUNT]; /* each at most the run's duration; 0 if it is not known */
    bool is_known[STALL_COUNT];
    double behind_own_threads_ns; /* no stall: the container ran meanwhile */
    double setup_throttled_ns;    /* that was left out as the set-up's, but may be the program's */
    bool is_thrashing;            /* it read back much of what it had been made to evict */
};

struct stalls stalls_of(const struct report *report);
/*
 * The part of task-clock in which a hypervisor or interrupts had the CPU, as far as the cgroup's CPU time shows it.
 * 0 if it is too little to matter, or is not known.
 */
double stolen_ns(const struct report *report);
/* What a stall is a share of: the run, or the runs of a sum laid end to end. */
double stalls_base_ns(const struct report *report);

/* Whose limit a container met. */
enum limit_holder { HOLDER_NONE, HOLDER_SELF, HOLDER_PARENT, HOLDER_INNER };
/* The memory limit that it came to, as far as the report tells. */
enum limit_holder reached_memory_limit(const struct report *report);
