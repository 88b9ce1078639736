/* containerd, which calls the hooks of a base spec. */
#include "engine/containerd_check.h"
#include "engine/containerd_setup.h"

#define ANNOTATION_NERDCTL_NAME "nerdctl/name"

const struct identity_keys containerd_keys = {
    .name = "io.kubernetes.cri.container-name",
    .image = "io.kubernetes.cri.image-name",
    .namespace = "io.kubernetes.cri.sandbox-namespace",
    .pod = "io.kubernetes.cri.sandbox-name",
    .uid = "io.kubernetes.cri.sandbox-uid",
    .type = "io.kubernetes.cri.container-type",
    .runtime = "io.kubernetes.cri.runtime-handler", /* not from containerd, but from the NRI plugin */
};

/* It leaves no mark of its own. */
static bool has_made(const struct oci_state *state)
{
    return !oci_annotation(state, ANNOTATION_MANAGER);
}

static void complete(struct arena *arena, const struct oci_state *state, struct identity *identity)
{
    struct container *container = &identity->container;

    if (has_made(state) && !container->name)
        container->name = oci_annotation(state, ANNOTATION_NERDCTL_NAME);
    container->image_id = digest_from_reference(arena, oci_annotation(state, NRI_ANNOTATION_IMAGE_ID));
    container->image_digest = digest_from_reference(arena, oci_annotation(state, NRI_ANNOTATION_IMAGE_DIGEST));
    if (!container->image_digest && strchr(container->image ?: "", '@'))
        container->image_digest = digest_from_reference(arena, container->image);
}

const struct engine_identity containerd_identity = {
    &containerd_keys,
    {ANNOTATION_NERDCTL_NAME, NRI_ANNOTATION_IMAGE_ID, NRI_ANNOTATION_IMAGE_DIGEST},
    has_made,
    complete};

const struct engine containerd_engine = {"containerd", "containerd", .set_up = containerd_set_up,
                                         .check = containerd_check, .run_trial = containerd_run_trial};
