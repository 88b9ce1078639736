/*
 * Queries and deletes the DaemonSet that runs the agent, and finds its other agents on this node. SIGTERM does not say
 * whether the agent is being replaced or removed, and only a removed agent may delete its annotations, labels and pins.
 */
#pragma once

#include "node/api.h"

struct daemonset {
    const char *path;    /* its path in the API; NULL without --daemonset */
    uint64_t generation; /* when the agent started; 0 if that is not known */
};

/* Sets `path` from `text`. Fails unless `text` is NAMESPACE/NAME. */
int daemonset_parse(struct arena *arena, const char *text, struct daemonset *daemonset, struct error *error);
/* Takes a shared lock on `run_dir`, by which other agents know of this one until it unlocks. Returns the fd. */
int daemonset_lock(const char *run_dir, struct error *error);
/* Whether another agent holds that lock. It may be called after daemonset_unlock too. */
bool daemonset_has_other_agent(int own_lock);
void daemonset_unlock(int own_lock);
/* Reads `generation` from the server, and leaves it unchanged if the request fails. */
void daemonset_note_generation(const struct api *api, struct daemonset *daemonset);
/* For the last agent on a node, as it stops: whether no agent will follow. False if the server is unreachable. */
bool daemonset_has_left_node(const struct api *api, const struct daemonset *daemonset);
/* Deletes the DaemonSet, and waits up to a minute for its pods to end, since they need their RBAC until then. */
int daemonset_delete(const struct api *api, const struct daemonset *daemonset, struct error *error);
