/* Passes over all runs and reports, to finish or remove what is left over. Several may run at once, without a lock. */
#pragma once

#include "config/config.h"

struct sweep {
    size_t finished;
    size_t failed; /* runs whose report could not be written; their counts wait in run_dir */
    size_t pruned; /* reports that retention removed */
};

/* The next four functions overwrite `*sweep`, and fail only if a directory cannot be listed. */

/* Finishes the runs that have ended or lost their keeper, calls sweep_abandoned, and restarts stopped counters. */
int sweep_runs(const struct config *config, struct sweep *sweep, struct error *error);
/* Calls sweep_runs, and then applies retention to the whole store, unless the configuration has a mistake. */
int sweep_all(const struct config *config, struct sweep *sweep, struct error *error);
/* A cheaper sweep_runs for frequent calls. It reads no run that is known to go on, and skips sweep_abandoned. */
int sweep_ended(const struct config *config, struct sweep *sweep, struct error *error);
/*
 * Finishes the runs that have ended or lost their keeper: of one container, or of all if `container_id` is NULL. Unless
 * `end_because` is NULL, also ends the shared backend's live runs, as partial for that reason.
 */
int sweep_finish(const struct config *config, const char *container_id, const char *end_because, struct sweep *sweep,
                 struct error *error);

/* Removes the BPF map entries of runs whose directory this process can see to be gone, as when run_dir was deleted. */
void sweep_abandoned(const struct config *config);
/*
 * Ends, as partial, the runs that use this bpf_dir but another run_dir, and returns their number. Their counts wait in
 * that run_dir until a process with their own configuration writes the reports.
 */
size_t sweep_end_foreign_runs(const struct config *config, const char *reason);
/* Tells the container's keepers to read once more and write their reports. Does not wait for them. */
void sweep_stop_keepers(const struct config *config, const char *container_id);
/* Stops the keepers in this process's cgroup, and waits for them until `deadline_ns`, on CLOCK_MONOTONIC. */
void sweep_stop_keepers_beside(const struct config *config, uint64_t deadline_ns);
/* Applies retention now and then, at an average cost that does not grow with the store. */
void sweep_reports_sometimes(const struct config *config);
