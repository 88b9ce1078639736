/* containerd, which calls the hooks of a base spec: how to identify its containers, and `doctor`'s checks. */
#include "base/file.h"
#include "engine/base_spec.h"
#include "engine/containerd_config.h"
#include "engine/engine.h"
#include "engine/setup.h"
#include "engine/trial.h"

#include <unistd.h>

#define SUBJECT "containerd"
#define TRIAL_NAMESPACE "oci-perf-doctor"
#define SETUP_REMEDY "run \"oci-perf setup containerd\", and edit the configuration as it says"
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

/* containerd sets no annotation of its own, so any container that names no manager may be containerd's. */
static bool is_creator(const struct oci_state *state)
{
    return !oci_annotation(state, ANNOTATION_MANAGER);
}

static void add_details(struct arena *arena, const struct oci_state *state, struct identity *identity)
{
    struct container *container = &identity->container;

    if (is_creator(state) && !container->name)
        container->name = oci_annotation(state, ANNOTATION_NERDCTL_NAME);
    container->image_id = digest_from_reference(arena, oci_annotation(state, NRI_ANNOTATION_IMAGE_ID));
    container->image_digest = digest_from_reference(arena, oci_annotation(state, NRI_ANNOTATION_IMAGE_DIGEST));
    if (!container->image_digest && strchr(container->image ?: "", '@'))
        container->image_digest = digest_from_reference(arena, container->image);
}

const struct engine_identity containerd_identity = {
    &containerd_keys,
    {ANNOTATION_NERDCTL_NAME, NRI_ANNOTATION_IMAGE_ID, NRI_ANNOTATION_IMAGE_DIGEST},
    is_creator,
    add_details};

/* The names of containerd's runtimes, sorted by whether their pods are counted. */
struct outcomes {
    strings counted, without_hook;
    strings cannot_opt_in; /* the hook waits for an annotation that containerd does not pass */
    strings cannot_choose; /* every pod is counted, but its annotations are not passed */
    strings files;         /* the files that the daemon reads when it starts */
    bool has_problem;
};

static void check_runtime(struct checklist *list, const struct cri_runtime *runtime, struct outcomes *outcomes,
                          struct integration *integration)
{
    struct arena *arena = list->arena;
    const struct json *spec = NULL;
    struct hook_call call;
    struct error error;

    if (!runtime->type || (runtime->base_spec && json_load(arena, AT_FDCWD, runtime->base_spec, &spec, &error) < 0)) {
        checklist_add(list, SUBJECT, VERDICT_PROBLEM, SETUP_REMEDY,
                      "no pod of the runtime %s can start with this configuration: %s%s", runtime->name,
                      runtime->type ? "its base_runtime_spec " : "",
                      runtime->type ? error.message : "its table has no runtime_type");
        outcomes->has_problem = true;
        return;
    }
    if (!base_spec_call(arena, spec, &call)) {
        *PUSH(arena, &outcomes->without_hook) = runtime->name;
        return;
    }

    bool is_always = !hook_call_option(&call, "--opt-in");
    strings *outcome = is_always ? &outcomes->cannot_choose : &outcomes->cannot_opt_in;
    if (runtime_passes_annotations(runtime))
        outcome = &outcomes->counted;
    *PUSH(arena, outcome) = runtime->name;
    *PUSH(arena, &outcomes->files) = runtime->base_spec;
    /* When runtimes differ, `doctor` describes one that counts only on request. */
    if (!integration->spec || (integration->is_always && !is_always))
        *integration = (struct integration){runtime->base_spec, call, is_always, .spec = spec};
}

static enum reach report_gaps(struct checklist *list, const struct outcomes *outcomes)
{
    struct arena *arena = list->arena;
    bool counts_any = outcomes->counted.count || outcomes->cannot_choose.count;
    size_t before = list->checks.count;

    if (outcomes->without_hook.count && !counts_any && !outcomes->cannot_opt_in.count)
        checklist_add(list, SUBJECT, VERDICT_WARNING, SETUP_REMEDY, "no base_runtime_spec calls the hook");
    else if (outcomes->without_hook.count)
        checklist_add(list, SUBJECT, VERDICT_WARNING, SETUP_REMEDY,
                      "pods of the runtime %s are not counted: it has no base_runtime_spec that calls the hook",
                      join(arena, outcomes->without_hook, " or "));
    if (outcomes->cannot_opt_in.count)
        checklist_add(list, SUBJECT, VERDICT_PROBLEM, SETUP_REMEDY,
                      "no pod of the runtime %s can opt in: its pod_annotations do not match " ANNOTATION_PROFILE,
                      join(arena, outcomes->cannot_opt_in, " or "));
    if (outcomes->cannot_choose.count)
        checklist_add(list, SUBJECT, VERDICT_WARNING, SETUP_REMEDY,
                      "pods of the runtime %s are counted, but cannot choose a profile or opt out: its pod_annotations "
                      "do not match " ANNOTATION_PROFILE,
                      join(arena, outcomes->cannot_choose, " or "));
    if (list->checks.count == before && !outcomes->has_problem)
        return REACH_ALL;
    return counts_any ? REACH_SOME : REACH_NONE;
}

static enum reach containerd_check(struct checklist *list, const struct config *config, struct integration *integration)
{
    struct arena *arena = list->arena;
    struct containerd_config containerd;
    struct outcomes outcomes = {0};
    struct error error;

    (void)config;
    if (containerd_config_load(arena, "", &containerd, &error) < 0) {
        checklist_add(list, SUBJECT, VERDICT_PROBLEM, "repair its configuration before it is restarted", "%s",
                      error.message);
        return REACH_NONE;
    }
    if (containerd.lacks_cri) {
        checklist_add(list, SUBJECT, VERDICT_WARNING, "if it is to run pods, take CRI out of its disabled_plugins",
                      "its CRI is disabled, and nothing else reads a base spec");
        return REACH_NONE;
    }
    each (file, containerd.files)
        *PUSH(arena, &outcomes.files) = file->path;
    each (directory, containerd.import_directories)
        *PUSH(arena, &outcomes.files) = *directory;
    each (runtime, containerd.runtimes)
        check_runtime(list, runtime, &outcomes, integration);

    enum reach reach = report_gaps(list, &outcomes);
    const char *changed = daemon_missed_change(&containerd.daemon, outcomes.files);
    if (reach != REACH_NONE && changed) {
        checklist_add(list, SUBJECT, VERDICT_WARNING, "systemctl restart containerd",
                      "it has not been restarted since %s changed, and so still uses its old configuration", changed);
        return REACH_SOME;
    }
    if (reach != REACH_ALL)
        return reach;
    integration->summary = arena_printf(
        arena, "%sits base spec %s counts %s", containerd.daemon.pid ? "" : "once it runs, ", integration->summary,
        integration->is_always ? "every pod" : "pods with an annotation such as oci-perf/profile: default");
    if (containerd.daemon.pid)
        integration->client = command_with(arena, (strings){0}, "ctr", "--address", containerd.address, NULL);
    return REACH_ALL;
}

static void put_members_but(struct json_writer *writer, const struct json *object, strings left_out)
{
    json_each (member, object)
        if (member->key && !strings_contain(left_out, member->key))
            put_tree(writer, member->key, member);
}

/* Completes the base spec as CRI would. Its other hooks may expect a pod, so they are left out. */
static struct text trial_spec(const struct trial *trial, const struct integration *integration)
{
    struct arena *arena = trial->arena;
    struct text file = {.arena = arena};
    struct json_writer writer = {.out = &file};

    put_object(&writer, NULL);
    put_members_but(&writer, integration->spec, split(arena, "root process annotations linux hooks", " "));
    put_object(&writer, "root");
    put_string(&writer, "path", trial->rootfs);
    end_object(&writer);
    put_object(&writer, "process");
    put_strings(&writer, "args", split(arena, TRIAL_PROGRAM, " "));
    put_string(&writer, "cwd", "/");
    end_object(&writer);
    put_object(&writer, "annotations");
    if (!integration->is_always)
        put_string(&writer, ANNOTATION_PROFILE, "default");
    end_object(&writer);
    put_object(&writer, "linux");
    put_members_but(&writer, json_get(integration->spec, "linux"), split(arena, "cgroupsPath", " "));
    put_string(&writer, "cgroupsPath", arena_printf(arena, "/%s", trial->name));
    end_object(&writer);
    base_spec_put_hooks(arena, &writer, NULL, &integration->call);
    end_object(&writer);
    return file;
}

/* containerd leaves a removed namespace's empty directories behind. */
static void remove_namespace(struct arena *arena, strings ctr)
{
    static const char *const keys[] = {"root", "state"};
    struct containerd_config config;
    struct error ignored;

    engine_ask(arena, command_with(arena, ctr, "namespaces", "remove", TRIAL_NAMESPACE, NULL), &ignored);
    containerd_config_load(arena, "", &config, &ignored);
    for (size_t i = 0; i < LENGTH(keys); i++) {
        const char *top =
            daemon_last_flag(arena, &config.daemon, keys[i], NULL, json_get_string(config.effective, keys[i]));

        rmdir(arena_printf(arena, "%s/io.containerd.runtime.v2.task/" TRIAL_NAMESPACE, top ?: ""));
    }
    rmdir("/run/containerd/runc/" TRIAL_NAMESPACE);
}

/* Only a kubelet can ask CRI for a pod, so this uses ctr, in a namespace that no other client looks at. */
static int containerd_run_trial(struct trial *trial, const struct integration *integration, struct error *error)
{
    struct arena *arena = trial->arena;
    const char *path = arena_printf(arena, "%s/spec.json", trial->directory);
    strings ctr = command_with(arena, integration->client, "--namespace", TRIAL_NAMESPACE, NULL);
    struct text spec = trial_spec(trial, integration);

    if (file_install(path, &spec, error) < 0)
        return -1;
    trial->id = trial->name;

    const char *output = engine_ask(
        arena, command_with(arena, ctr, "run", "--rm", "--null-io", "--config", path, trial->name, NULL), error);
    if (!output) {
        engine_ask(arena, command_with(arena, ctr, "tasks", "delete", "--force", trial->name, NULL),
                   &(struct error){0});
        engine_ask(arena, command_with(arena, ctr, "containers", "delete", trial->name, NULL), &(struct error){0});
    }
    remove_namespace(arena, ctr);
    return output ? 0 : -1;
}

const struct engine containerd_engine = {"containerd", "containerd", .set_up = containerd_set_up,
                                         .check = containerd_check, .run_trial = containerd_run_trial};
