/* Opens and reads a plan's perf events on a cgroup, a task or the whole machine: one fd for each event and CPU. */
#pragma once

#include "base/process.h"
#include "counters/open_result.h"
#include "counters/switch_gap.h"
#include "plan/plan.h"

#include <sys/types.h>

/* Room that is kept under RLIMIT_NOFILE for the files and sockets that are opened after the counters. */
enum { SPARE_FDS = 96 };

/* What to count. */
struct target {
    enum { TARGET_CGROUP, TARGET_TASK, TARGET_MACHINE } kind;
    int cgroup_fd;
    pid_t pid;        /* for a task; 0 is the caller. Children that it starts later are counted too. */
    bool from_exec;   /* for a task: nothing is counted until its next exec */
    pid_list threads; /* for a task that is already running: the threads to count, in place of `pid` */
};

/* One event on one PMU. */
struct counter {
    bool never_waits;                /* needs no hardware counter, so running time is taken as enabled time */
    size_t event;                    /* the event's index in the plan */
    const struct encoding *encoding; /* points into the plan */
    ranges cpus;                     /* for a task, -1 for each of its threads */
    int *fds;                        /* for each item of `cpus`; -1 if the CPU was offline or the thread had ended */
    struct switch_gap *gaps;         /* indexed by CPU number; NULL if the times need no correction */
};

/* `all` and `tallies` each have an item for each encoding that opened, in the plan's order. */
struct counters {
    struct open_result *open_results; /* for each event of the plan */
    LIST(struct counter) all;
    tally_list tallies;
    LIST(struct switch_gap) gaps;
};

/* How many fds counters_open takes for `plan` on a cgroup, on a machine with `cpus` CPUs. */
size_t counters_fds_on_cgroup(const struct plan *plan, size_t cpus);

/*
 * Opens the plan's events, raising RLIMIT_NOFILE if need be. An event that the kernel refuses is recorded in
 * `open_results`. Fails only when fds run out, and then leaves none open. The caller calls counters_close.
 */
int counters_open(struct arena *arena, const struct plan *plan, struct target target, struct counters *counters,
                  struct error *error);
/* Reads every fd, and updates the tallies. */
void counters_read(struct counters *counters);
/* Reads the counter's unscaled totals over all CPUs, without touching its tally. False if a CPU cannot be read. */
bool counter_peek(const struct counter *counter, struct reading *sum);
/* Whether any event uses a hardware counter of a core PMU. */
bool counters_use_hardware(const struct counters *counters);
void counter_close(const struct counter *counter);
void counters_close(struct counters *counters);

/* Tries a dummy event on `target` and `cpu` (-1 for any). Returns 0 if the kernel accepts it, or else the errno. */
int target_refusal(struct target target, int cpu);
