/* podman tells a hook neither name nor image; both are in its store. */
#pragma once

#include "oci/state.h"

/* Fills in the name and image, if the store that holds the bundle knows the id. */
void podman_look_up(struct arena *arena, const char *bundle, struct container *container);
/* The name that "podman rename" has given the container; NULL if it has none, or is not podman's. */
const char *podman_new_name(struct arena *arena, const char *bundle, const char *id);
/* The id of the container that has that name now in this user's default store; or NULL. */
const char *podman_find_id(struct arena *arena, const char *name);
/* The name of the pod whose id begins so, or NULL. `bundle` is that of one of its containers. */
const char *podman_look_up_pod(struct arena *arena, const char *bundle, const char *id_start);
/* Whether a pod has that container as its pause container. It reads a whole database, so is for likely ones only. */
bool podman_is_infra(struct arena *arena, const char *bundle, const char *id);
