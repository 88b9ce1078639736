/* podman, as root and rootless: identifying its containers, and `doctor`'s checks. */
#include "base/file.h"
#include "engine/daemon.h"
#include "engine/engine.h"
#include "engine/hooks_dir.h"
#include "engine/hooks_setup.h"
#include "engine/podman_conf.h"
#include "engine/podman_store.h"
#include "engine/trial.h"

#include <sys/stat.h>

#define ANNOTATION_AUTOREMOVE "io.podman.annotations.autoremove"
#define ANNOTATION_PAUSE_ID "io.kubernetes.cri-o.SandboxID"
#define PAUSE_SUFFIX "-infra"
enum { SHORT_ID_LENGTH = 12 };

static bool is_creator(const struct oci_state *state)
{
    return same(oci_annotation(state, ANNOTATION_MANAGER), "libpod") || oci_annotation(state, ANNOTATION_AUTOREMOVE);
}

/* A report names a pod by its short id, which is always available: the pause container is called "ID-infra". */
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

/* Whether the spec's program only sleeps: catatonit with -P, or the program of Kubernetes' pause image. */
static bool runs_pause_program(struct arena *arena, const struct json *spec)
{
    const char *command = join(arena, json_strings(arena, json_get(json_get(spec, "process"), "args")), " ");

    return same(command, "/catatonit -P") || same(command, "/pause");
}

/*
 * podman 5 has no annotation for a container's type, and a pause container may have any name: Quadlet's is POD-infra,
 * and "kube play" adds an ID-service. From 5.5 it has no image either. Other containers cost no further file.
 */
static bool is_pause(struct arena *arena, const struct oci_state *state, const struct container *container)
{
    bool has_pause_name = ends_with(container->name ?: "", PAUSE_SUFFIX);
    bool has_other_image = container->image && *container->image && !strstr(container->image, "pause:");
    const struct json *spec = NULL;

    if (has_pause_name && podman_is_infra(arena, state->bundle, state->id))
        return true;
    if (has_other_image || !state->bundle)
        return false;
    if (json_load(arena, AT_FDCWD, arena_printf(arena, "%s/config.json", state->bundle), &spec, &(struct error){0}) < 0)
        return has_pause_name;
    return runs_pause_program(arena, spec);
}

static void add_details(struct arena *arena, const struct oci_state *state, struct identity *identity)
{
    struct container *container = &identity->container;

    podman_look_up(arena, state->bundle, container);
    if (!container->pod.name)
        container->pod.name = find_pod_name(arena, state);
    if (!identity->is_pause)
        identity->is_pause = is_pause(arena, state, container);
    if (!identity->is_pause && strspn(container->pod.name ?: "", "0123456789abcdef") >= SHORT_ID_LENGTH)
        container->pod.podman_name = podman_look_up_pod(arena, state->bundle, container->pod.name);
}

/* podman describes pods with CRI-O's annotations. */
const struct engine_identity podman_identity = {
    &crio_keys, {ANNOTATION_AUTOREMOVE, ANNOTATION_PAUSE_ID}, is_creator, add_details};

static bool is_closed_to_others(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && !(status.st_mode & S_IROTH);
}

/* Warns of a drop-in that was written under a strict umask. */
static void check_readable_by_users(struct checklist *list, strings files)
{
    each (file, files) {
        const char *directory = "/etc/containers/containers.conf.d";
        bool is_own_drop_in = starts_with(*file, directory) && ends_with(*file, "-oci-perf.conf");

        if (is_own_drop_in && (is_closed_to_others(*file) || is_closed_to_others(directory)))
            checklist_add(list, "podman", VERDICT_WARNING,
                          arena_printf(list->arena, "chmod a+rX %s %s", directory, *file),
                          "other users cannot read %s, which makes their rootless podman fail", *file);
    }
}

static enum reach check(struct checklist *list, const struct config *config, struct integration *integration)
{
    struct podman_conf conf = podman_conf_here(list->arena, config->rootless);
    const char *named = getenv("CONTAINERS_CONF");
    struct error error;
    strings dirs;

    if (podman_conf_hook_dirs(&conf, &dirs, &error) < 0) {
        checklist_add(list, "podman", VERDICT_WARNING, "make sure that \"podman info\" works, with a local podman",
                      "cannot tell where it looks for hooks: %s", error.message);
        return REACH_NONE;
    }

    strings files = podman_conf_files(&conf);
    hooks_check_drop_in(list, "podman", files, PODMAN_SECTION, dirs);
    if (!config->rootless)
        check_readable_by_users(list, files);

    enum reach reach = hooks_dir_check(list, "podman", dirs, integration);
    if (reach == REACH_ALL && named && *named)
        integration->summary = arena_printf(list->arena, "under CONTAINERS_CONF=%s, %s", named, integration->summary);
    integration->client = conf.podman;
    return reach;
}

/* Sets the limits, because podman's defaults can exceed what this user may set. */
static int run_trial(struct trial *trial, const struct integration *integration, struct error *error)
{
    struct arena *arena = trial->arena;
    strings arguments = command_with(arena, (strings){0}, "--security-opt=label=disable", "--ulimit=nofile=1024:1024",
                                     "--ulimit=nproc=1024:1024", NULL);

    if (!integration->is_always)
        *PUSH(arena, &arguments) = "--annotation=" ANNOTATION_PROFILE "=default";
    return trial_run(trial, integration->client, command_with(arena, arguments, "--rootfs", trial->rootfs, NULL),
                     error);
}

const struct engine podman_engine = {
    "podman", "podman", .serves_rootless = true, .set_up = podman_set_up, .check = check, .run_trial = run_trial};
