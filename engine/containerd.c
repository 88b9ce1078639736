/* containerd, which calls the hooks of a base spec. */
#include "base/child.h"
#include "base/file.h"
#include "engine/engine.h"
#include "engine/setup.h"

#define BASE_SPEC "/etc/containerd/oci-perf-base.json"
#define ANNOTATION_NERDCTL_NAME "nerdctl/name"

const struct identity_keys containerd_keys = {
    .name = "io.kubernetes.cri.container-name",
    .image = "io.kubernetes.cri.image-name",
    .namespace = "io.kubernetes.cri.sandbox-namespace",
    .pod = "io.kubernetes.cri.sandbox-name",
    .uid = "io.kubernetes.cri.sandbox-uid",
    .type = "io.kubernetes.cri.container-type",
    .runtime = "io.kubernetes.cri.runtime-handler",
};

/* It leaves no mark of its own. */
static bool has_made(const struct oci_state *state)
{
    return !oci_annotation(state, ANNOTATION_MANAGER);
}

static void complete(struct arena *arena, const struct oci_state *state, struct identity *identity)
{
    (void)arena;
    if (has_made(state) && !identity->container.name)
        identity->container.name = oci_annotation(state, ANNOTATION_NERDCTL_NAME);
}

const struct engine_identity containerd_identity = {&containerd_keys, {ANNOTATION_NERDCTL_NAME}, has_made, complete};

static void put_hooks(struct json_writer *writer, const struct json *others, const struct hook_call *call)
{
    put_object(writer, "hooks");
    json_each (stage, others)
        if (stage->key && !same(stage->key, hook_stages[0]) && !same(stage->key, hook_stages[1]))
            put_tree(writer, stage->key, stage);
    for (size_t i = 0; i < LENGTH(hook_stages); i++) {
        put_array(writer, hook_stages[i]);
        json_each (other, json_get(others, hook_stages[i]))
            if (!hook_is_ours(other))
                put_tree(writer, NULL, other);
        if (call) {
            put_object(writer, NULL);
            hook_call_put(writer, call, NULL);
            end_object(writer);
        }
        end_array(writer);
    }
    end_object(writer);
}

/* The spec with the hook added, or for a NULL call taken out. */
static struct text base_spec_file(struct arena *arena, const struct json *spec, const struct hook_call *call)
{
    struct text file = {.arena = arena};
    struct json_writer writer = {.out = &file, .line_depth = 3};

    put_object(&writer, NULL);
    json_each (member, spec)
        if (!same(member->key, "hooks"))
            put_tree(&writer, member->key, member);
    put_hooks(&writer, json_get(spec, "hooks"), call);
    end_object(&writer);
    return file;
}

/* Unlinks the first child that the test picks. */
static void drop(const struct json *parent, bool (*test)(const struct json *))
{
    if (!parent)
        return;
    for (struct json **link = &((struct json *)(uintptr_t)parent)->first; *link; link = &(*link)->next) {
        if (test(*link)) {
            *link = (*link)->next;
            return;
        }
    }
}

static bool is_rlimits(const struct json *member)
{
    return same(member->key, "rlimits");
}

static bool is_run_mount(const struct json *mount)
{
    return same(json_get_string(mount, "destination"), "/run");
}

static int load_default_spec(struct arena *arena, const struct json **spec, struct error *error)
{
    const char *printed = child_output(arena, (const char *const[]){"ctr", "oci", "spec", NULL});

    if (!printed)
        return fail(error, "cannot get containerd's default spec from \"ctr oci spec\"; give one with --base");
    if (json_parse(arena, printed, strlen(printed), spec, error) < 0)
        return -1;
    /* ctr's default has these two, which Kubernetes' containers do not get otherwise: 1,024 fds would break many. */
    drop(json_get(*spec, "process"), is_rlimits);
    drop(json_get(*spec, "mounts"), is_run_mount);
    return 0;
}

static int load_spec(struct setup *setup, const struct json **spec, struct error *error)
{
    int result = setup->base_spec ? json_load(setup->arena, AT_FDCWD, setup->base_spec, spec, error)
                                  : load_default_spec(setup->arena, spec, error);

    if (result == 0 && !json_get(*spec, "ociVersion"))
        return fail(error, "%s is not an OCI runtime spec", setup->base_spec ?: "what ctr printed");
    return result;
}

static bool config_names_base_spec(struct setup *setup)
{
    const char *path = arena_printf(setup->arena, "%s/etc/containerd/config.toml", setup->root);
    struct text config = {.arena = setup->arena};

    return file_read(AT_FDCWD, path, &config, &(struct error){0}) == 0 && strstr(config.bytes, BASE_SPEC);
}

/* containerd does not start without a base spec that its configuration names, so then only the hook is taken out. */
static int undo(struct setup *setup, struct error *error)
{
    const char *path = arena_printf(setup->arena, "%s" BASE_SPEC, setup->root);
    const struct json *spec;

    if (!config_names_base_spec(setup) || json_load(setup->arena, AT_FDCWD, path, &spec, error) < 0)
        return setup_file(setup, BASE_SPEC, (struct text){0}, error);

    struct text without_hook = base_spec_file(setup->arena, spec, NULL);
    if (file_install(path, &without_hook, error) < 0)
        return -1;
    setup_advise(setup, "Took the hook out of " BASE_SPEC ". Restart containerd now: until then it calls the hook.");
    return 0;
}

static int set_up(struct setup *setup, struct error *error)
{
    struct hook_call call = setup->call;
    const struct json *spec = NULL;

    if (setup->action == SETUP_UNDO)
        return undo(setup, error);
    if (load_spec(setup, &spec, error) < 0)
        return -1;
    if (!setup->always)
        *PUSH(setup->arena, &call.arguments) = "--opt-in";
    if (setup_file(setup, BASE_SPEC, base_spec_file(setup->arena, spec, &call), error) < 0)
        return -1;
    setup_advise(setup, "In /etc/containerd/config.toml, add to the runtime's section "
                        "(...containerd.runtimes.runc), then restart containerd:\n"
                        "  base_runtime_spec = \"" BASE_SPEC "\"\n  pod_annotations = [\"oci-perf/*\"]");
    return 0;
}

static bool check(struct checklist *list, const struct config *config)
{
    const char *dump = child_output(list->arena, (const char *const[]){"containerd", "config", "dump", NULL});
    strings lines = split(list->arena, dump, "\n");

    (void)config;
    each (line, lines) {
        strings words = split(list->arena, *line, "\"'");

        if (starts_with(*line, "base_runtime_spec") && words.count == 2 && file_mentions_hook(words.items[1])) {
            checklist_add(list, "containerd", VERDICT_OK, NULL, "its base spec %s calls the hook", words.items[1]);
            return true;
        }
    }
    checklist_add(list, "containerd", VERDICT_WARNING,
                  "run \"oci-perf setup containerd\", and edit config.toml as it says",
                  "no base_runtime_spec calls the hook");
    return false;
}

const struct engine containerd_engine = {"containerd", "containerd", .set_up = set_up, .check = check};
