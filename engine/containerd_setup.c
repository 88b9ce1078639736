#include "engine/containerd_setup.h"

#include "base/child.h"
#include "base/file.h"
#include "engine/base_spec.h"
#include "engine/containerd_config.h"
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

/* Runtimes share the usual file only if that changes nothing else for them. */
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

/* The one in use may hold limits, mounts or hooks that the runtime's containers need. */
static int load_spec(struct setup *setup, const struct cri_runtime *runtime, const struct json **spec,
                     struct error *error)
{
    const char *in_use = runtime->base_spec;
    const char *path = setup->base_spec;

    if (is_ours(in_use) && !setup_read_json(setup, in_use))
        in_use = NULL;
    if (!path && in_use)
        path = arena_printf(setup->arena, "%s%s", setup->root, in_use);
    if ((path ? json_load(setup->arena, AT_FDCWD, path, spec, error) : base_spec_default(setup->arena, spec, error)) <
        0)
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
        setup_cover_calls_in(setup, setup_read_json(setup, path), error) < 0)
        return -1;
    return setup_file(setup, path, base_spec_file(setup->arena, spec, &call), error);
}

/* The lines that its table lacks. In a table that is new, containerd 1 takes none of the defaults. */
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

/* A table or a key that is there twice keeps containerd from starting, so the words differ by what the file has. */
static bool advise(struct setup *setup, const struct containerd_config *config, const struct cri_runtime *runtime,
                   const char *spec_path)
{
    struct arena *arena = setup->arena;
    struct table_place place = containerd_table_place(arena, config, runtime);
    const char *settings = missing_settings(arena, runtime, spec_path, !place.line);

    if (!*missing_settings(arena, runtime, spec_path, false))
        return false;
    if (place.line)
        setup_advise(setup, arena_printf(arena,
                                         "In %s, the table at line %u needs these lines, in place of any with the "
                                         "same keys:\n  %s%s",
                                         place.path, place.line, place.header, settings));
    else if (place.version_line && runtime == config->runtimes.items)
        setup_advise(setup, arena_printf(arena, "Add to the end of %s:\n  %s\n  %s%s", place.path, place.version_line,
                                         place.header, settings));
    else
        setup_advise(setup, arena_printf(arena, "Add to the end of %s:\n  %s%s", place.path, place.header, settings));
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

/* One that is no TOML may be the template of one. */
static bool file_names(struct arena *arena, const char *path, const char *spec_name)
{
    struct text contents = {.arena = arena};
    const struct json *root;
    struct error ignored;

    file_read(AT_FDCWD, path, &contents, &ignored);
    if (toml_parse(arena, &contents, &root, &ignored) < 0)
        return strstr(text_string(&contents), spec_name);
    return holds_string(root, spec_name);
}

/* Also a file that is overridden now, or that only a later containerd will import. NULL if there is none. */
static const char *find_file_naming(struct setup *setup, const struct containerd_config *config, const char *spec_name)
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
        if (file_names(arena, *path, spec_name))
            return *path;
    return holds_string(config->effective, spec_name) ? "containerd's configuration" : NULL;
}

/* containerd runs no pod without a base spec that its configuration names, so then only the hook is taken out. */
static int undo_spec(struct setup *setup, const struct containerd_config *config, const char *name, struct error *error)
{
    const char *path = arena_printf(setup->arena, CONTAINERD_DIRECTORY "/%s", name);
    const char *naming = find_file_naming(setup, config, name);
    const struct json *spec = setup_read_json(setup, path);

    if (setup_cover_calls_in(setup, spec, error) < 0)
        return -1;
    if (!naming)
        return setup_file(setup, path, (struct text){0}, error);
    if (spec && setup_disarm(setup, path, base_spec_file(setup->arena, spec, NULL), error) < 0)
        return -1;
    setup_advise(setup, arena_printf(setup->arena,
                                     "%s stays, since %s names it. Counting ends when containerd is "
                                     "restarted, or the hook is removed.",
                                     path, naming));
    return 0;
}

static int undo(struct setup *setup, const struct containerd_config *config, struct error *error)
{
    strings names = sys_list(setup->arena, setup->root, CONTAINERD_DIRECTORY);

    each (name, names)
        if (starts_with(*name, SPEC_NAME) && ends_with(*name, ".json") && undo_spec(setup, config, *name, error) < 0)
            return -1;
    /* One that was written by hand is not ours to change. */
    each (runtime, config->runtimes)
        if (runtime->base_spec && setup_cover_calls_in(setup, setup_read_json(setup, runtime->base_spec), error) < 0)
            return -1;
    return 0;
}

int containerd_set_up(struct setup *setup, struct error *error)
{
    struct containerd_config config;
    int loaded = containerd_config_load(setup->arena, setup->root, &config, error);

    if (setup->action == SETUP_UNDO)
        return undo(setup, &config, error);
    /* Before containerd is installed, its files must do. */
    if (loaded < 0 && program_path(setup->arena, "containerd"))
        return -1;
    return write_specs(setup, &config, error);
}
