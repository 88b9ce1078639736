/* Reads podman's storage files, which have the names and images that podman does not tell a hook. */
#pragma once

#include "oci/state.h"

/* Sets the name and image from `container->id`, if the store that holds `bundle` (may be NULL) knows the id. */
void podman_look_up(struct arena *arena, const char *bundle, struct container *container);
/* The name that "podman rename" has given the container; NULL if it was not renamed, or is not podman's. */
const char *podman_new_name(struct arena *arena, const char *bundle, const char *id);
/* The id of the container called `name` in this user's default store, or NULL. */
const char *podman_find_id(struct arena *arena, const char *name);
/* The name of the pod whose id begins with `id_start`, or NULL. `bundle` belongs to one of its containers. */
const char *podman_look_up_pod(struct arena *arena, const char *bundle, const char *id_start);
/* Whether `id` is a pod's pause container. Slow, because it reads podman's whole database. */
bool podman_is_infra(struct arena *arena, const char *bundle, const char *id);
