/* A container's identity: its id, name, image and pod. */
#pragma once

#include "base/arena.h"

/* A member that is unknown is NULL. Every member is a tenant's text of bounded length, and must be escaped for output.
 */
struct container {
    const char *id, *name, *image;
    struct {
        const char *namespace, *name, *uid;
        const char *workload;    /* the pod's owner, such as "deployment/shop" */
        const char *revision;    /* the owner's version of the pod, such as the ReplicaSet "shop-7d9c" */
        const char *podman_name; /* the pod's name under podman, where `name` holds the pod's short id */
    } pod;
    const char *image_id;     /* the digest of the image's configuration, as "sha256:HEX" */
    const char *image_digest; /* the digest of its manifest, by which a registry knows the image */
};

/* The strings below point into the arguments or into `arena`. */

/* The container's name, or else its id, shortened to 12 digits if it is a hash. */
const char *container_title(struct arena *arena, const struct container *container);
/* The title, after NAMESPACE/POD/ if Kubernetes has started the container. */
const char *container_path(struct arena *arena, const struct container *container);
/* The name by which people know the container's pod; NULL if it is in none. */
const char *container_pod_title(const struct container *container);
/* Whether the container's namespace or its cgroup shows that Kubernetes started it. `cgroup_path` may be NULL. */
bool container_is_in_kubernetes(const struct container *container, const char *cgroup_path);
/* An image's name without its tag or digest. */
const char *image_repository(struct arena *arena, const char *image);
/* Turns "HEX", "sha256:HEX" or "NAME@sha256:HEX" into "sha256:HEX". NULL or "" gives NULL. */
const char *digest_from_reference(struct arena *arena, const char *reference);
