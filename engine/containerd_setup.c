/* `oci-perf setup containerd`: writes base specs that call the hook, and says how config.toml must name them. */
#include "base/child.h"
#include "base/file.h"
#include "engine/base_spec.h"
#include "engine/containerd_config.h"
#include "engine/setup.h"
#include "engine/toml.h"
#include "oci/state.h"

#include <ctype.h>

#define SPEC_NAME "oci-perf-base"
#define USUAL_SPEC CONTAINERD_DIRECTORY "/" SPEC_NAME ".json"
#define ALL_ANNOTATIONS ANNOTATION_PREFIX "*"
#define RUNC_TYPE "io.containerd.runc.v2"

static bool is_ours(const char *path)
{
    return path && starts_with(path, CONTAINERD_DIRECTORY "/" SPEC_NAME);
}

/* Runtimes share USUAL_SPEC only if they would otherwise have the same base spec. */
static const char *spec_path_for(struct setup *setup, const struct containerd_config *config,
                                 const struct cri_runtime *runtime)
{
    bool usual_is_taken = false;

    if (is_ours(runtime->base_spec))
        return runtime->base_spec;
    each (other, config->runtimes)
        usual_is_taken |= same(other->base_spec, USUAL_SPEC);
    if (setup->base_spec || (!usual_is_taken && same(runtime->base_spec, config->runtimes.items->base_spec)))
        return USUAL_SPEC;

    char *name = arena_strdup(setup->arena, runtime->name);
    for (char *at = name; *at; at++)
        *at = isalnum((unsigned char)*at) ? *at : '-';
    return arena_printf(setup->arena, CONTAINERD_DIRECTORY "/" SPEC_NAME "-%s.json", name);
}

/* Starts from the base spec in use, whose limits, mounts or hooks the runtime's containers may need. */
static int load_spec(struct setup *setup, const struct cri_runtime *runtime, const struct json **spec,
                     struct error *error)
{
    const char *in_use = runtime->base_spec;
    const char *path = setup->base_spec;

    if (is_ours(in_use) && !setup_read_json(setup, in_use))
        in_use = NULL;
    if (!path && in_use)
        path = arena_printf(setup->arena, "%s%s", setup->root, in_use);
    int result =
        path ? json_load(setup->arena, AT_FDCWD, path, spec, error) : base_spec_default(setup->arena, spec, error);
    if (result < 0)
        return -1;
    return json_get(*spec, "ociVersion") ? 0 : fail(error, "%s is not an OCI runtime spec", path ?: "what ctr printed");
}

static int write_spec(struct setup *setup, const struct cri_runtime *runtime, const char *path, struct error *error)
{
    struct hook_call call = setup->call;
    const struct json *spec;

    call.is_guarded = true;
    if (!setup->always)
        call.arguments = command_with(setup->arena, call.arguments, "--opt-in", NULL);
    if (load_spec(setup, runtime, &spec, error) < 0 ||
        setup_leave_stub_for(setup, setup_read_json(setup, path), error) < 0)
        return -1;
    return setup_file(setup, path, base_spec_file(setup->arena, spec, &call), error);
}

/* The lines that the runtime's table lacks. containerd 1 gives a new table none of the defaults. */
static const char *missing_settings(struct arena *arena, const struct cri_runtime *runtime, const char *spec_path,
                                    bool is_new_table)
{
    struct text lines = {.arena = arena};

    if (is_new_table || !runtime->type)
        text_printf(&lines, "\n    runtime_type = %s", toml_quote(arena, runtime->type ?: RUNC_TYPE));
    if (!same(runtime->base_spec, spec_path))
        text_printf(&lines, "\n    base_runtime_spec = %s", toml_quote(arena, spec_path));
    if (!strings_contain(runtime->pod_annotations, ALL_ANNOTATIONS))
        text_printf(&lines, "\n    pod_annotations = %s",
                    toml_array(arena, command_with(arena, runtime->pod_annotations, ALL_ANNOTATIONS, NULL)));
    return text_string(&lines);
}

/* Returns whether an edit is needed. A repeated table or key stops containerd, so the advice must fit the file. */
static bool advise(struct setup *setup, const struct containerd_config *config, const struct cri_runtime *runtime,
                   const char *spec_path)
{
    struct arena *arena = setup->arena;
    struct table_location location = containerd_locate_table(arena, config, runtime);
    const char *settings = missing_settings(arena, runtime, spec_path, !location.line);
    const char *where = arena_printf(arena, "Add to the end of %s:", location.path);

    if (!*missing_settings(arena, runtime, spec_path, false))
        return false;
    if (location.line)
        where = arena_printf(
            arena, "In %s, the table at line %u needs these lines, in place of any with the same keys:", location.path,
            location.line);
    else if (location.version_line && runtime == config->runtimes.items)
        where = arena_printf(arena, "%s\n  %s", where, location.version_line);
    setup_advise(setup, arena_printf(arena, "%s\n  %s%s", where, location.header, settings));
    return true;
}

static int write_specs(struct setup *setup, const struct containerd_config *config, struct error *error)
{
    bool needs_editing = false;

    each (runtime, config->runtimes)
        if (write_spec(setup, runtime, spec_path_for(setup, config, runtime), error) < 0)
            return -1;
    if (config->lacks_cri) {
        setup_advise(setup,
                     "containerd's CRI is among its disabled_plugins, and nothing else reads a base spec. If this "
                     "machine is to run pods, enable it and run this again.");
        return 0;
    }
    if (containerd_file_is_obsolete(config) && !is_ours(config->runtimes.items->base_spec))
        return fail(error,
                    "%s is of version 1, whose CRI settings containerd 2 ignores; replace it with what "
                    "\"containerd config migrate\" prints, and run this again",
                    config->files.items->path);
    each (runtime, config->runtimes)
        needs_editing |= advise(setup, config, runtime, spec_path_for(setup, config, runtime));
    setup_advise(setup, needs_editing
                            ? "Then let \"oci-perf doctor\" check the file, and restart containerd."
                            : "containerd's configuration needs no change. It reads a base spec when it starts, "
                              "so restart it.");
    return 0;
}

static bool holds_string(const struct json *value, const char *ending)
{
    json_each (child, value)
        if (holds_string(child, ending))
            return true;
    return ends_with(json_string(value) ?: "", ending);
}

/* A file that is not valid TOML may be a template, and is searched as text. */
static bool file_mentions(struct arena *arena, const char *path, const char *spec_name)
{
    struct text contents = {.arena = arena};
    const struct json *root;
    struct error ignored;

    file_read(AT_FDCWD, path, &contents, &ignored);
    if (toml_parse(arena, &contents, &root, &ignored) < 0)
        return strstr(text_string(&contents), spec_name);
    return holds_string(root, spec_name);
}

/* A file that names the spec, even one that is overridden or not imported yet; or NULL. */
static const char *find_file_mentioning(struct setup *setup, const struct containerd_config *config,
                                        const char *spec_name)
{
    static const char *const directories[] = {CONTAINERD_DIRECTORY, CONTAINERD_DIRECTORY "/conf.d"};
    struct arena *arena = setup->arena;
    strings paths = {0};

    each (file, config->files)
        *PUSH(arena, &paths) = file->path;
    for (size_t i = 0; i < LENGTH(directories); i++) {
        strings names = sys_list(arena, setup->root, "%s", directories[i]);

        each (name, names)
            if (strstr(*name, ".toml"))
                *PUSH(arena, &paths) = arena_printf(arena, "%s%s/%s", setup->root, directories[i], *name);
    }
    each (path, paths)
        if (file_mentions(arena, *path, spec_name))
            return *path;
    return holds_string(config->effective, spec_name) ? "containerd's configuration" : NULL;
}

/* containerd starts no pod if a configured base spec is missing, so such a spec only loses the hook. */
static int undo_spec(struct setup *setup, const struct containerd_config *config, const char *name, struct error *error)
{
    const char *path = arena_printf(setup->arena, CONTAINERD_DIRECTORY "/%s", name);
    const char *mentioned_in = find_file_mentioning(setup, config, name);
    const struct json *spec = setup_read_json(setup, path);

    if (setup_leave_stub_for(setup, spec, error) < 0)
        return -1;
    if (!mentioned_in)
        return setup_file(setup, path, (struct text){0}, error);
    if (spec && setup_remove_hook_from(setup, path, base_spec_file(setup->arena, spec, NULL), error) < 0)
        return -1;
    setup_advise(setup, arena_printf(setup->arena,
                                     "%s stays, since %s names it. Counting ends when containerd is "
                                     "restarted, or the hook is removed.",
                                     path, mentioned_in));
    return 0;
}

static int undo(struct setup *setup, const struct containerd_config *config, struct error *error)
{
    strings names = sys_list(setup->arena, setup->root, CONTAINERD_DIRECTORY);

    each (name, names)
        if (starts_with(*name, SPEC_NAME) && ends_with(*name, ".json") && undo_spec(setup, config, *name, error) < 0)
            return -1;
    /* A hand-written spec is left as it is, and may still call the hook. */
    each (runtime, config->runtimes)
        if (runtime->base_spec && setup_leave_stub_for(setup, setup_read_json(setup, runtime->base_spec), error) < 0)
            return -1;
    return 0;
}

int containerd_set_up(struct setup *setup, struct error *error)
{
    struct containerd_config config;
    int loaded = containerd_config_load(setup->arena, setup->root, &config, error);

    if (setup->action == SETUP_UNDO)
        return undo(setup, &config, error);
    /* If containerd is not installed yet, its files are enough. */
    if (loaded < 0 && program_path(setup->arena, "containerd"))
        return -1;
    return write_specs(setup, &config, error);
}
