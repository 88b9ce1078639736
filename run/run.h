/* One run: a container's life from one start to its end, while it has a directory in run_dir. */
#pragma once

#include "base/process.h"
#include "run/meter.h"

struct run {
    struct arena *arena; /* holds all that the run points to */
    const char *name, *path;
    int dir;  /* see directory.h for the locks on these two */
    int lock; /* start.json, once run_lock has opened it */
    struct report report;
    struct meter meter;

    struct process process; /* the container's first */
    pid_t keeper;           /* 0 if it has none */
    const char *boot_id;
    uint64_t pid_namespace; /* in which those pids hold */
    uint64_t started_ns;    /* CLOCK_MONOTONIC */
    struct cgroup cgroup;
    const char *report_dir;
    mode_t report_mode;
    const char *late; /* why the start of the run is missing, or NULL */
};

#define RUN_CLOSED                                                                                                     \
    {                                                                                                                  \
        .dir = -1, .lock = -1                                                                                          \
    }

/* Closes its fds, and so lets go of its locks. Its sources stay attached. */
void run_close(struct run *run);
/* Sets the outcome: partial for a reason, or if the run began late; else complete. */
void run_conclude(struct run *run, const char *partial_because);
