/*
 * A run's directory under run_dir, named IDHASH-RUN-FDS. It holds start.json, written once, and checkpoint.json, which
 * is replaced. Each is a report with one more member, "state". The keeper holds an flock on the directory for as long
 * as it lives; whoever else changes the run holds one on start.json.
 */
#pragma once

#include "base/process.h"
#include "cgroup/cgroup.h"
#include "run/measure.h"

enum { RUN_STATE_VERSION = 1 };

struct run {
    struct arena *arena;
    const char *name, *path;
    int dir, lock;
    struct report report;

    enum backend backend;
    struct process process; /* the container's first */
    pid_t keeper;           /* 0 for the shared backend */
    const char *boot_id;
    uint64_t pid_namespace;
    uint64_t started_ns; /* CLOCK_MONOTONIC */
    struct cgroup cgroup;
    const char *report_dir;
    mode_t report_mode;
    const char *late; /* why the start of the run is missing, or NULL */
    source_list sources;

    /* For the shared backend. */
    const char *bpf_dir;
    uint64_t instance, token, cpus;
    tally_list tallies;
};

#define RUN_CLOSED                                                                                                     \
    {                                                                                                                  \
        .dir = -1, .lock = -1                                                                                          \
    }
void run_close(struct run *run);

/* The start of the names of a container's runs. */
const char *run_prefix(struct arena *arena, const char *container_id);
/* By its name: a run of the shared backend announces no fds. */
bool run_has_keeper(const char *name);
/* The names under run_dir that are runs. A missing directory has none. */
int run_list(struct arena *arena, const char *run_dir, strings *names, struct error *error);

/*
 * Creates and locks the directory of a new run. Fails with EEXIST if this run has one, and otherwise if the fds that it
 * announces would take the node past its budget.
 */
int run_claim(struct run *run, const struct config *config, const char *container_id, size_t fds, struct error *error);
int run_save_start(const struct run *run, struct error *error);
int run_save_checkpoint(const struct run *run, struct error *error);
void run_remove(struct run *run);

int run_open(struct arena *arena, const char *run_dir, const char *name, struct run *run, struct error *error);
/* Waits a bounded time for others who change the run. */
bool run_lock(struct run *run);
/* The checkpoint, or else the start. ENOENT if there is neither, ENOTSUP if a later version wrote them. */
int run_load(struct run *run, struct error *error);

bool run_is_held(const struct run *run);
/* A pidfd that is certainly the keeper's, or -1. */
int run_open_keeper(const struct run *run);
const char *boot_id(struct arena *arena);
