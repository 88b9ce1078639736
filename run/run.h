/* A run is a container's life from one start to its end. This is the state of a run that is still in run_dir. */
#pragma once

#include "base/clock.h"
#include "base/process.h"
#include "run/meter.h"

#include <signal.h>

/* How long the kernel may still count a dead process as part of its cgroup. */
#define EXIT_LAG (100 * MILLISECOND)

/* Signals that tell a keeper to write a checkpoint now, and that a second container has entered its cgroup. */
enum { SIGNAL_CHECKPOINT = SIGUSR1, SIGNAL_NEIGHBOUR = SIGUSR2 };

struct run {
    struct arena *arena; /* holds all that the run points to */
    const char *name, *path;
    int dir;  /* see directory.h for the locks on `dir` and `lock` */
    int lock; /* start.json, once it is locked */
    struct report report;
    struct meter meter;

    struct process process; /* the container's first */
    pid_t keeper;           /* 0 if there is none. Only for display: see keeper_lock_take */
    const char *boot_id;
    uint64_t pid_namespace; /* in which both pids are valid */
    uint64_t started_ns;    /* CLOCK_MONOTONIC */
    struct cgroup cgroup;
    const char *report_dir; /* where the keeper writes; any other process uses its own configuration */
    mode_t report_mode;
    const char *late; /* why the start of the run is missing, or NULL */
};

#define RUN_CLOSED ((struct run){.dir = -1, .lock = -1})

/* Call after releasing the container. Its start still waits for the hook to exit and the runtime to wake. */
static inline void run_yield_to_runtime(void)
{
    sleep_ns(MILLISECOND);
}

/* Closes the run's fds, which releases its locks. The sources stay attached. */
void run_close(struct run *run);
/* Sets the outcome: partial if `partial_because` is set, or the run began late or never started; else complete. */
void run_conclude(struct run *run, const char *partial_because);
/* Ends a run as partial, with incomplete numbers, because another container was started in its cgroup. */
void run_conclude_crowded(struct run *run);
