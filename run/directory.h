/*
 * A run's directory under run_dir, and its locks. Its name is IDHASH-TOKEN-HINTS-FDS. The hints are hashes of the
 * container's name and pod, and the start of its id, so one run can be found among thousands without opening a file.
 *
 * The hook that creates the directory "holds" it with an exclusive flock, and keeps that lock if it becomes the keeper.
 * Nobody else changes a run that is held. Afterwards, changing the run takes an exclusive flock on start.json.
 * Finishing it also takes a shared flock on the directory, so that no hook can claim the directory meanwhile.
 *
 * A keeper and the node agent can write these files, so their contents must never choose a process or a path for root.
 */
#pragma once

#include "run/budget.h"
#include "run/run.h"

#define RUN_START_FILE "start.json"
#define RUN_CHECKPOINT_FILE "checkpoint.json"

/* A run's id and its token share this many leading hex digits. */
enum { RUN_ID_DIGITS_OF_TOKEN = 4 };

/* The prefix of the directory names of a container's runs. */
const char *run_prefix(struct arena *arena, const char *container_id);
/* These two read a name that run_list returned. */
bool run_has_keeper(const char *name);
uint64_t run_token(const char *name);
/* Lists the runs' directory names, unsorted. A missing run_dir has no runs; an unreadable one is a failure. */
int run_list(struct arena *arena, const char *run_dir, strings *names, struct error *error);

/* Exact strings, not patterns. NULL matches every run. */
struct run_wanted {
    const char *container_id, *id_start, *name, *pod;
    const char *run_id; /* or a prefix of it */
};

/* The names that may belong to a wanted run. Hashes can collide, so the caller must still check each report. */
strings run_select(struct arena *arena, strings names, const struct run_wanted *wanted);
/* Adds up the fds of the living keepers under run_dir. */
struct fd_demand run_fd_demand(const char *run_dir);

/*
 * Creates and holds the directory of a new run. Returns ATTACH_ALREADY_COUNTED if the run has a directory, and
 * ATTACH_FAILED if none can be made or locked, or if `fds` would exceed the node's budget. Neither leaves a directory.
 */
enum attach_result run_claim(struct run *run, const struct config *config, const char *container_id, uint64_t token,
                             size_t fds, struct error *error);
/* Opens a run's directory, and takes no lock. The caller calls run_close, even after a failure. */
int run_open(struct arena *arena, const char *run_dir, const char *name, struct run *run, struct error *error);
/* Removes the directory, and closes the run. */
void run_remove(struct run *run);

/* An iterator over the runs in a run_dir. */
struct run_walk {
    const char *run_dir;
    strings names; /* of the runs that are yet to come */
    struct run run;
    struct arena names_arena, run_arena;
};

#define SCOPED_WALK(name) CLEANUP(run_walk_close) struct run_walk name = {.run = RUN_CLOSED}
/* Lists one container's runs, or all runs if `container_id` is NULL. Fails as run_list does; the walk is then empty. */
int run_walk_begin(struct run_walk *walk, const char *run_dir, const char *container_id, struct error *error);
/* Closes and frees the previous run, and returns the next run that can be opened; NULL at the end. */
struct run *run_walk_next(struct run_walk *walk);
void run_walk_close(struct run_walk *walk);

/* Whether a hook or a keeper holds the directory; also true if the lock cannot be tested. */
bool run_is_held(const struct run *run);
/* Locks start.json, waiting up to a second. Returns true on success, and also if the file does not exist. */
bool run_lock(struct run *run);
/* For the hook of a run without a keeper: locks start.json, and then stops holding the directory. */
void run_stop_holding(struct run *run);
/* Takes both locks that finishing needs. Returns false if the run is held, or another process has start.json locked. */
bool run_lock_to_finish(struct run *run);

/*
 * Takes the POSIX lock on start.json by which other processes find the keeper. A pid in a file would let the file's
 * writer choose a process for root to kill. Sets run->lock. Closing any fd of start.json releases the lock.
 */
int keeper_lock_take(struct run *run, struct error *error);
/* Returns a pidfd of the run's keeper, which the caller owns; -1 if there is no keeper in this pid namespace. */
int keeper_lock_open_holder(const struct run *run);
