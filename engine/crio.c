/* CRI-O. */
#include "engine/engine.h"
#include "engine/hooks_dir.h"
#include "engine/setup.h"

#define CONFIG_FILE "/etc/crio/crio.conf"
#define ANNOTATION_IMAGE_REFERENCE "io.kubernetes.cri-o.ImageRef"
#define ANNOTATION_IMAGE_DIGESTS "io.kubernetes.cri-o.ImageRepoDigests"

const struct identity_keys crio_keys = {
    .name = "io.kubernetes.container.name",
    .image = "io.kubernetes.cri-o.ImageName",
    .namespace = "io.kubernetes.pod.namespace",
    .pod = "io.kubernetes.pod.name",
    .uid = "io.kubernetes.pod.uid",
    .type = "io.kubernetes.cri-o.ContainerType",
    .runtime = "io.kubernetes.cri-o.RuntimeHandler",
};

static bool has_made(const struct oci_state *state)
{
    return same(oci_annotation(state, ANNOTATION_MANAGER), "cri-o");
}

static void complete(struct arena *arena, const struct oci_state *state, struct identity *identity)
{
    const char *reference = oci_annotation(state, ANNOTATION_IMAGE_REFERENCE);
    strings digests = split(arena, oci_annotation(state, ANNOTATION_IMAGE_DIGESTS), ",");

    if (reference && !strchr(reference, '@'))
        identity->container.image_id = digest_from_reference(arena, reference);
    else
        *PUSH(arena, &digests) = reference;
    if (digests.count)
        identity->container.image_digest = digest_from_reference(arena, digests.items[0]);
}

const struct engine_identity crio_identity = {
    &crio_keys, {ANNOTATION_IMAGE_REFERENCE, ANNOTATION_IMAGE_DIGESTS}, has_made, complete};

static strings hook_dirs(struct arena *arena)
{
    return hooks_dir_configured(arena, (strings){(const char *[]){CONFIG_FILE}, 1});
}

static int set_up(struct setup *setup, struct error *error)
{
    struct text hook_file = hooks_dir_file(setup->arena, &setup->call, setup->always);
    struct text drop_in = hooks_dir_drop_in(setup->arena, "crio.runtime", hook_dirs(setup->arena), LOCAL_HOOKS);

    if (setup_file(setup, LOCAL_HOOKS "/" HOOK_FILE, hook_file, error) < 0 ||
        setup_file(setup, CONFIG_FILE ".d/50-oci-perf.conf", drop_in, error) < 0)
        return -1;
    if (setup->action != SETUP_UNDO)
        setup_advise(setup, "CRI-O reads its drop-ins when it starts: systemctl restart crio");
    return 0;
}

static bool check(struct checklist *list, const struct config *config)
{
    (void)config;
    return hooks_dir_check(list, "crio", hook_dirs(list->arena));
}

const struct engine crio_engine = {"crio", "crio", .set_up = set_up, .check = check};
