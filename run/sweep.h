/* Passes over all runs and reports. Any number may go on at once, and no lock need be held. */
#pragma once

#include "config/config.h"

struct sweep {
    size_t finished;
    size_t failed; /* their reports could not be written, and their counts wait in run_dir */
    size_t pruned;
};

/* These four fail only if a directory cannot be listed. */

/* Finishes the runs that have ended or lost their keeper, and collects what deleted ones have left. */
int sweep_runs(const struct config *config, struct sweep *sweep, struct error *error);
/* The same, then applies retention in full, if the configuration was understood. */
int sweep_all(const struct config *config, struct sweep *sweep, struct error *error);
/* Finishes runs likewise, and for one who comes often: it reads none that is known to go on. */
int sweep_ended(const struct config *config, struct sweep *sweep, struct error *error);
/*
 * Finishes runs likewise: those of that container, or with NULL all. With a reason, it also ends those that need no
 * keeper, as partial.
 */
int sweep_unkept(const struct config *config, const char *container_id, const char *end_because, struct sweep *sweep,
                 struct error *error);

/* Tells that container's keepers to read once more and write their reports. Does not wait for them. */
void sweep_stop_keepers(const struct config *config, const char *container_id);
/* The same for the keepers in the cgroup of this process, and waits for them until that monotonic time. */
void sweep_stop_keepers_beside(const struct config *config, uint64_t deadline_ns);
/* Retention, at a cost that does not grow with the store. */
void sweep_reports_sometimes(const struct config *config);
