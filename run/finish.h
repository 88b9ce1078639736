/* Ending runs. Every step may be repeated, or cut short and taken up by another process. No lock need be held. */
#pragma once

#include "run/run.h"

/* Poststop: finishes the container's runs whose process is dead, within about four seconds. Problems are logged. */
void finish_container(const struct config *config, const char *container_id);
/* Ends the other containers' runs on the newcomer's cgroup, within two seconds. Returns how many there were. */
size_t finish_crowded(const struct config *config, const struct run *newcomer);
/* Finishes the runs that had the newcomer's cgroup before it, and whose poststop has not come yet. */
void finish_predecessors(const struct config *config, const struct run *newcomer, const char *container_id);
/* Tells every keeper to read once more and write its report. Does not wait for them. */
void finish_stop_keepers(const struct config *config);

struct sweep {
    size_t finished;
    size_t failed; /* their reports could not be written, and their counts wait in run_dir */
    size_t pruned;
};

/* These three fail only if a directory cannot be listed. */

/* Finishes the runs that have ended or lost their keeper, and collects what deleted ones have left. */
int finish_orphans(const struct config *config, struct sweep *sweep, struct error *error);
/* The same, then applies retention in full. */
int finish_sweep(const struct config *config, struct sweep *sweep, struct error *error);
/* Also ends every run that needs no keeper, as partial for that reason if its container still runs. */
int finish_unkept(const struct config *config, const char *end_because, struct sweep *sweep, struct error *error);

/* Retention, at a cost that does not grow with the store. */
void finish_prune(const struct config *config);
