/* A plan's events, opened: one fd for each event and CPU. */
#pragma once

#include "counters/opening.h"
#include "counters/switch_gap.h"
#include "plan/plan.h"

#include <sys/types.h>

/* For the files and sockets that are opened after the counters. */
enum { SPARE_FDS = 96 };

struct target {
    enum { TARGET_CGROUP, TARGET_TASK, TARGET_MACHINE } kind;
    int cgroup_fd;
    pid_t pid;      /* its children are counted too */
    bool from_exec; /* for a task: nothing is counted until its next exec */
    ranges threads; /* for a task that has run for a while, all of its family, in place of `pid` */
};

struct counter {
    bool never_waits;                /* for a counter, whatever its times say */
    size_t event;                    /* its index in the plan */
    const struct encoding *encoding; /* points into the plan */
    ranges cpus;                     /* for a task, -1 for each of its threads */
    int *fds;                        /* -1 for a CPU that went offline */
    struct switch_gap *gaps;         /* by the CPU's number; NULL if its times need no correction */
};

/* There is a counter and a tally for each encoding that opened, in the plan's order. */
struct counters {
    struct opening *openings; /* one for each event of the plan */
    LIST(struct counter) all;
    tally_list tallies;
    LIST(struct switch_gap) gaps;
};

/* How many the plan takes on a cgroup. */
size_t counters_fds_on_cgroup(const struct plan *plan, size_t cpus);

/* One event's failure costs only that event. The whole fails only when fds run out, and then holds none. */
int counters_open(struct arena *arena, const struct plan *plan, struct target target, struct counters *counters,
                  struct error *error);
void counters_read(struct counters *counters);
/* Its totals over all CPUs now, whatever its tally holds. False if a CPU cannot be read. */
bool counter_peek(const struct counter *counter, struct reading *sum);
/* Whether any takes one of the CPU's own counters. */
bool counters_use_hardware(const struct counters *counters);
void counter_close(const struct counter *counter);
void counters_close(struct counters *counters);

/* 0 if the kernel accepts events for the target at all, else its errno. */
int target_refusal(struct target target, int cpu);
