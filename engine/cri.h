/* Asks containerd or CRI-O for a pod's labels, which the OCI state of a container lacks. */
#pragma once

#include "oci/state.h"

/*
 * Sets the workload and revision of `container`, unless it is in no pod, or its annotations have named its workload.
 * Does nothing if the engine has no socket. Fails if the engine has not answered within 250 ms.
 */
int cri_find_owner(struct arena *arena, const struct oci_state *state, struct container *container,
                   struct error *error);
