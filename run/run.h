/* One run: a container's life from one start to its end, while it has a directory in run_dir. */
#pragma once

#include "base/clock.h"
#include "base/process.h"
#include "run/meter.h"

#include <signal.h>

/* How long the kernel may still count a dead process as part of its cgroup. */
#define EXIT_LAG (100 * MILLISECOND)

/* What a keeper can be told, beside to stop: to write a checkpoint now, and that its cgroup has a second container. */
enum { SIGNAL_CHECKPOINT = SIGUSR1, SIGNAL_NEIGHBOUR = SIGUSR2 };

struct run {
    struct arena *arena; /* holds all that the run points to */
    const char *name, *path;
    int dir;  /* see directory.h for the locks on these two */
    int lock; /* start.json, once it is locked */
    struct report report;
    struct meter meter;

    struct process process; /* the container's first */
    pid_t keeper;           /* 0 if it has none. For people to read: see keeper_lock.h */
    const char *boot_id;
    uint64_t pid_namespace; /* in which those pids hold */
    uint64_t started_ns;    /* CLOCK_MONOTONIC */
    struct cgroup cgroup;
    const char *report_dir; /* where its keeper writes. Whoever else finishes it goes by their own configuration. */
    mode_t report_mode;
    const char *late; /* why the start of the run is missing, or NULL */
};

#define RUN_CLOSED                                                                                                     \
    {                                                                                                                  \
        .dir = -1, .lock = -1                                                                                          \
    }

/* After the release. The container's start waits for the hook to exit and the runtime to wake: leave them the CPU. */
static inline void run_yield_to_runtime(void)
{
    sleep_ns(MILLISECOND);
}

/* Closes its fds, and so lets go of its locks. Its sources stay attached. */
void run_close(struct run *run);
/* Sets the outcome: partial for a reason, or if the run began late; else complete. */
void run_conclude(struct run *run, const char *partial_because);
/* For a run that ends because another container was started in its cgroup. */
void run_conclude_crowded(struct run *run);
