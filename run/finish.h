/* Ending runs. Every step may be repeated, or cut short and taken up by another process. */
#pragma once

#include "run/run.h"

/* Sets the outcome: partial for a reason, complete for NULL. */
void run_conclude(struct run *run, const char *partial_because);

/* Poststop: finishes the container's runs whose process is dead, within about four seconds. */
void finish_container(const struct config *config, const char *container_id);

struct sweep {
    size_t finished, failed, pruned;
};

/* Finishes the runs that have ended or lost their keeper. */
int finish_orphans(const struct config *config, struct sweep *sweep, struct error *error);
/* The same, then applies retention in full. */
int finish_sweep(const struct config *config, struct sweep *sweep, struct error *error);
/* Also ends every run of the shared backend, as partial if its container still runs. */
int finish_shared(const struct config *config, struct sweep *sweep, struct error *error);
/* Retention, at a cost that does not grow with the store. */
void finish_prune(const struct config *config);
