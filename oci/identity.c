/* Who a container is, under each engine. */
#include "base/text.h"
#include "oci/podman.h"
#include "oci/state.h"

enum { LONGEST_TEXT = 1024 };

struct engine_keys {
    const char *name, *image, *namespace, *pod, *uid, *type, *runtime;
};

static const struct engine_keys cri_o = {"io.kubernetes.container.name",
                                         "io.kubernetes.cri-o.ImageName",
                                         "io.kubernetes.pod.namespace",
                                         "io.kubernetes.pod.name",
                                         "io.kubernetes.pod.uid",
                                         "io.kubernetes.cri-o.ContainerType",
                                         "io.kubernetes.cri-o.RuntimeHandler"};

static const struct engine_keys containerd = {"io.kubernetes.cri.container-name",    "io.kubernetes.cri.image-name",
                                              "io.kubernetes.cri.sandbox-namespace", "io.kubernetes.cri.sandbox-name",
                                              "io.kubernetes.cri.sandbox-uid",       "io.kubernetes.cri.container-type",
                                              "io.kubernetes.cri.runtime-handler"};

static struct identity from_annotations(const struct oci_state *state, const struct engine_keys *keys)
{
    const char *runtime = oci_annotation(state, keys->runtime) ?: "";

    return (struct identity){
        .container = {state->id,
                      oci_annotation(state, keys->name),
                      oci_annotation(state, keys->image),
                      {oci_annotation(state, keys->namespace), oci_annotation(state, keys->pod),
                       oci_annotation(state, keys->uid)}},
        .is_pause = same(oci_annotation(state, keys->type), "sandbox"),
        .sandbox = strstr(runtime, "kata")                                 ? "Kata"
                   : strstr(runtime, "runsc") || strstr(runtime, "gvisor") ? "gVisor"
                                                                           : NULL,
    };
}

static struct identity from_podman(struct arena *arena, const struct oci_state *state)
{
    struct identity identity = from_annotations(state, &cri_o);
    struct container *container = &identity.container;

    podman_look_up(arena, state->bundle, container);
    /* A pod's name is only in podman's database. Its short id stands for it: the pause container is "ID-infra". */
    struct container pause = {.id = oci_annotation(state, "io.kubernetes.cri-o.SandboxID")};
    if (pause.id && !container->pod.name) {
        podman_look_up(arena, state->bundle, &pause);
        container->pod.name = pause.name ?: pause.id;
        if (ends_with(container->pod.name, "-infra"))
            container->pod.name =
                arena_strndup(arena, container->pod.name, strlen(container->pod.name) - strlen("-infra"));
    }
    /* podman 5 has no annotation for the type. */
    if (container->name && ends_with(container->name, "-infra"))
        identity.is_pause |= container->image && *container->image ? strstr(container->image, "pause:") != NULL
                                                                   : strspn(container->name, "0123456789abcdef") == 12;
    return identity;
}

static const char *sandbox_by_annotation(const struct oci_state *state)
{
    json_each (annotation, state->annotations) {
        if (annotation->key && starts_with(annotation->key, "io.katacontainers."))
            return "Kata";
        if (annotation->key && starts_with(annotation->key, "dev.gvisor."))
            return "gVisor";
    }
    return NULL;
}

struct identity oci_identify(struct arena *arena, const struct oci_state *state)
{
    SCOPED_ARENA(scratch);
    const char *manager = oci_annotation(state, "io.container.manager");
    struct identity identity;

    /* The manager is asked first: under CRI-O, a pod can forge containerd's keys. */
    if (same(manager, "cri-o"))
        identity = from_annotations(state, &cri_o);
    else if (same(manager, "libpod") || oci_annotation(state, "io.podman.annotations.autoremove"))
        identity = from_podman(&scratch, state);
    else
        identity = from_annotations(state, &containerd);
    if (!manager && !identity.container.name)
        identity.container.name = oci_annotation(state, "nerdctl/name");
    identity.sandbox = identity.sandbox ?: sandbox_by_annotation(state);

    struct container *container = &identity.container;
    const char **texts[] = {&container->id,       &container->name,          &container->image,
                            &container->pod.name, &container->pod.namespace, &container->pod.uid};
    for (size_t i = 0; i < LENGTH(texts); i++)
        *texts[i] = *texts[i] && **texts[i] ? arena_strndup(arena, *texts[i], LONGEST_TEXT) : NULL;
    return identity;
}
