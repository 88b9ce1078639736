/*
 * The DaemonSet that runs the agent. A signal does not say whether the agent is being replaced or removed, and only in
 * the second case may it take away what it has left on the node.
 */
#pragma once

#include "node/api.h"

struct daemonset {
    const char *path;    /* in the API; NULL if the agent has not been told of one */
    uint64_t generation; /* when the agent started; 0 if that is not known */
};

/* From NAMESPACE/NAME. */
int daemonset_parse(struct arena *arena, const char *text, struct daemonset *daemonset, struct error *error);
void daemonset_note_generation(const struct api *api, struct daemonset *daemonset);
/* For an agent that is stopping with no other beside it: whether none will follow. False if the server does not tell.
 */
bool daemonset_has_left_node(const struct api *api, const struct daemonset *daemonset);
/* Returns when its pods are gone, which needs their RBAC to outlast them; or after a minute, if a node is down. */
int daemonset_delete(const struct api *api, const struct daemonset *daemonset, struct error *error);
