/* Runtimes that put a kernel of their own between a container and the host. */
#pragma once

#include "oci/state.h"

/* Kata's runtime adds these itself. Its other annotations are a tenant's wishes, whatever then runs the container. */
#define ANNOTATION_KATA_PREFIX "io.katacontainers.pkg.oci."

/* "Kata", "gVisor" or NULL. `handler` is that of the pod's runtime class, which only NRI tells; it may be NULL. */
const char *guest_runtime_of(const struct oci_state *state, const char *handler);
