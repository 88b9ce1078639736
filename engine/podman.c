#include "engine/podman.h"

#include "engine/engine.h"
#include "engine/hooks_dir.h"
#include "engine/podman_store.h"
#include "engine/setup.h"

#define ANNOTATION_AUTOREMOVE "io.podman.annotations.autoremove"
#define ANNOTATION_PAUSE_ID "io.kubernetes.cri-o.SandboxID"
#define PAUSE_SUFFIX "-infra"
enum { SHORT_ID_LENGTH = 12 };

static bool has_made(const struct oci_state *state)
{
    return same(oci_annotation(state, ANNOTATION_MANAGER), "libpod") || oci_annotation(state, ANNOTATION_AUTOREMOVE);
}

/* A report names a pod by its short id, which is sure to be had: the pause container is "ID-infra". */
static const char *find_pod_name(struct arena *arena, const struct oci_state *state)
{
    struct container pause = {.id = oci_annotation(state, ANNOTATION_PAUSE_ID)};

    if (!pause.id)
        return NULL;
    podman_look_up(arena, state->bundle, &pause);

    const char *name = pause.name ?: pause.id;
    if (!ends_with(name, PAUSE_SUFFIX))
        return name;
    return arena_strndup(arena, name, strlen(name) - strlen(PAUSE_SUFFIX));
}

/* podman 5 has no annotation for a container's type. */
static bool looks_like_pause(const struct container *container)
{
    if (!container->name || !ends_with(container->name, PAUSE_SUFFIX))
        return false;
    if (container->image && *container->image)
        return strstr(container->image, "pause:");
    return strspn(container->name, "0123456789abcdef") == SHORT_ID_LENGTH;
}

static void complete(struct arena *arena, const struct oci_state *state, struct identity *identity)
{
    struct container *container = &identity->container;

    podman_look_up(arena, state->bundle, container);
    if (!container->pod.name)
        container->pod.name = find_pod_name(arena, state);
    if (looks_like_pause(container))
        identity->is_pause = true;
    if (!identity->is_pause && strspn(container->pod.name ?: "", "0123456789abcdef") >= SHORT_ID_LENGTH)
        container->pod.podman_name = podman_look_up_pod(arena, state->bundle, container->pod.name);
}

/* For pods it writes CRI-O's annotations. */
const struct engine_identity podman_identity = {
    &crio_keys, {ANNOTATION_AUTOREMOVE, ANNOTATION_PAUSE_ID}, has_made, complete};

static const char *users_config_dir(struct arena *arena)
{
    return arena_printf(arena, "%s/containers", xdg_directory(arena, "XDG_CONFIG_HOME", ".config"));
}

strings podman_hook_dirs(struct arena *arena, bool rootless)
{
    const char *named = getenv("CONTAINERS_CONF");
    strings files = {0};

    if (named) {
        *PUSH(arena, &files) = named;
        return hooks_dir_configured(arena, files);
    }
    *PUSH(arena, &files) = "/usr/share/containers/containers.conf";
    *PUSH(arena, &files) = "/etc/containers/containers.conf";
    if (rootless)
        *PUSH(arena, &files) = arena_printf(arena, "%s/containers.conf", users_config_dir(arena));
    return hooks_dir_configured(arena, files);
}

static int set_up(struct setup *setup, struct error *error)
{
    struct arena *arena = setup->arena;
    bool rootless = setup->config->rootless;
    const char *config_dir = rootless ? users_config_dir(arena) : "/etc/containers";
    const char *hooks = arena_printf(arena, "%s/oci/hooks.d", config_dir);
    strings dirs = podman_hook_dirs(arena, rootless);
    bool is_read_already = !rootless && strings_contain(dirs, hooks);

    if (setup_file(setup, arena_printf(arena, "%s/" HOOK_FILE, hooks),
                   hooks_dir_file(arena, &setup->call, setup->always), error) < 0)
        return -1;
    if (is_read_already && setup->action != SETUP_UNDO)
        return 0;
    return setup_file(setup, arena_printf(arena, "%s/containers.conf.d/50-oci-perf.conf", config_dir),
                      hooks_dir_drop_in(arena, "engine", dirs, hooks), error);
}

static bool check(struct checklist *list, const struct config *config)
{
    return hooks_dir_check(list, "podman", podman_hook_dirs(list->arena, config->rootless));
}

const struct engine podman_engine = {"podman", "podman", .serves_rootless = true, .set_up = set_up, .check = check};
