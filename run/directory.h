/*
 * A run's directory under run_dir, named IDHASH-TOKEN-HINTS-FDS, and its locks. The hints are hashes of the container's
 * name and pod, and the start of its id: with them one run is found among thousands without a file being opened.
 *
 * The hook that creates the directory holds it with an exclusive flock, and goes on holding it if it becomes the
 * keeper. While it is held, nobody else changes the run. Afterwards, whoever changes the run holds an exclusive flock
 * on start.json; one who finishes it also holds a shared flock on the directory, so that no hook can claim it
 * meanwhile.
 *
 * A keeper and the node agent can write all that is in here, so none of it may choose a process or a path for root.
 */
#pragma once

#include "run/budget.h"
#include "run/run.h"

#define RUN_START_FILE "start.json"
#define RUN_CHECKPOINT_FILE "checkpoint.json"

/* The start of the names of a container's runs. */
const char *run_prefix(struct arena *arena, const char *container_id);
/* By its name: a run without a keeper announces no fds. */
bool run_has_keeper(const char *name);
uint64_t run_token(const char *name);
/* The names under run_dir that are runs. A missing directory has none. */
int run_list(struct arena *arena, const char *run_dir, strings *names, struct error *error);
/* A run's id begins as its token does. */
enum { RUN_ID_DIGITS_OF_TOKEN = 4 };

/* Each may be NULL. None is a pattern. */
struct run_wanted {
    const char *container_id, *id_start, *name, *pod;
    const char *run_id; /* or its start */
};

/* Those of the names that may be of such a run. */
strings run_select(struct arena *arena, strings names, const struct run_wanted *wanted);
/* What the living keepers under run_dir hold. */
struct fd_demand run_fd_demand(const char *run_dir);

/*
 * Creates and holds the directory of a new run. Gives ATTACH_ALREADY_COUNTED if the run has one, and ATTACH_FAILED if
 * it cannot be made or locked, or if `fds` would take the node past its budget; both leave nothing behind.
 */
enum attach_result run_claim(struct run *run, const struct config *config, const char *container_id, uint64_t token,
                             size_t fds, struct error *error);
/* Opens the directory, and takes no lock. The caller closes the run, even after a failure. */
int run_open(struct arena *arena, const char *run_dir, const char *name, struct run *run, struct error *error);
/* Removes the directory, and closes the run. */
void run_remove(struct run *run);

/* Whether a hook or a keeper holds the directory; true also if that cannot be found out. */
bool run_is_held(const struct run *run);
/* Takes the lock on start.json, waiting up to a second for it. True also if there is no such file. */
bool run_lock(struct run *run);
/* For the hook that holds the directory of a run without a keeper: exchanges that for the lock on start.json. */
void run_let_go(struct run *run);
/* Takes both locks that finishing needs. False if the run is held, or another finishes it. */
bool run_lock_to_finish(struct run *run);
