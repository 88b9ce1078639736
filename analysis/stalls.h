/* Estimates for how much wall-clock time limits, neighbours and disks stalled a run. docs/findings.md has the rules. */
#pragma once

#include "model/report.h"

/* A stall is reported if it takes this share of the time. */
#define LEAST_STALL_SHARE 0.10

enum stall { STALL_CPU_LIMIT, STALL_CPU_CONTENTION, STALL_MEMORY, STALL_IO, STALL_COUNT };

struct stalls {
    double ns[STALL_COUNT]; /* each at most the run's duration; 0 if it is not known */
    bool is_known[STALL_COUNT];
    double behind_own_threads_ns; /* waiting behind its own threads, which is no stall */
    double setup_throttled_ns;    /* throttling that was subtracted as set-up, but may be the program's */
    bool is_thrashing;            /* it read back much of what it had been made to evict */
};

struct stalls stalls_of(const struct report *report);
/* Steal and interrupt time: the excess of task-clock over the cgroup's CPU time. 0 if it is small or not known. */
double stolen_ns(const struct report *report);
/* The time of which stalls are a share: the run's duration, or the total of the durations in a sum. */
double stalls_base_ns(const struct report *report);

/* Which cgroup has the limit that a container reached. */
enum limit_holder { HOLDER_NONE, HOLDER_SELF, HOLDER_PARENT, HOLDER_INNER };
/* Whose memory limit the container reached, as far as the report shows. */
enum limit_holder reached_memory_limit(const struct report *report);
/* Whose pids limit refused the container's forks. */
enum limit_holder reached_pids_limit(const struct report *report);
/* Whether the CPU limit that throttled the container is one that it shares with others. */
bool is_parents_cpu_limit(const struct report *report);
