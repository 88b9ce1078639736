#include "engine/containerd_config.h"

#include "base/file.h"
#include "engine/toml.h"
#include "oci/state.h"

#include <fnmatch.h>
#include <libgen.h>
#include <unistd.h>

#define MAIN_FILE CONTAINERD_DIRECTORY "/config.toml"
#define USUAL_ADDRESS "/run/containerd/containerd.sock"

enum { MOST_FILES = 256 };

/* The CRI plugin's name in versions 1, 2 and 3 of the configuration. */
static const char *const cri_plugins[] = {"cri", "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime"};

/* A file without a version has version 1. */
static const char *cri_plugin_for(uint64_t version)
{
    return cri_plugins[MIN(MAX(version, 1), LENGTH(cri_plugins)) - 1];
}

/* An imported file without a version has the main file's. */
static const char *cri_plugin_in(const struct containerd_config *config, const struct config_file *file)
{
    return cri_plugin_for(json_get_u64(file->root, "version") ?: json_get_u64(config->files.items->root, "version"));
}

static const struct json *plugin_table(const struct json *root, const char *plugin)
{
    return json_get(json_get(root, "plugins"), plugin);
}

static void add_file(struct arena *arena, struct containerd_config *config, const char *path)
{
    struct config_file added = {.path = path};

    each (file, config->files)
        if (same(file->path, path))
            return;
    toml_load(arena, path, &added.root, &(struct error){0});
    if (config->files.count < MOST_FILES)
        *PUSH(arena, &config->files) = added;
}

static void add_imports(struct arena *arena, const char *root, struct containerd_config *config,
                        struct config_file from)
{
    strings imports = json_strings(arena, json_get(from.root, "imports"));
    const char *beside = dirname(arena_strdup(arena, from.path));

    each (import, imports) {
        char *pattern = **import == '/' ? arena_printf(arena, "%s%s", root, *import)
                                        : arena_printf(arena, "%s/%s", beside, *import);
        const char *name_pattern = strrchr(pattern, '/') + 1, *directory = dirname(arena_strdup(arena, pattern));
        strings names = sys_list(arena, NULL, "%s", directory);

        if (strchr(name_pattern, '*'))
            *PUSH(arena, &config->import_directories) = directory;
        each (name, names)
            if (fnmatch(name_pattern, *name, 0) == 0)
                add_file(arena, config, arena_printf(arena, "%s/%s", directory, *name));
    }
}

static const char *text_or_null(const struct json *table, const char *key)
{
    const char *text = json_get_string(table, key);

    return text && *text ? text : NULL;
}

static void add_runtime(struct arena *arena, struct containerd_config *config, const struct json *table, strings keys)
{
    each (known, config->runtimes)
        if (same(known->name, table->key))
            return;
    *PUSH(arena, &config->runtimes) = (struct cri_runtime){table->key, keys, text_or_null(table, "runtime_type"),
                                                           text_or_null(table, "base_runtime_spec"),
                                                           json_strings(arena, json_get(table, "pod_annotations"))};
}

static void add_runtimes(struct arena *arena, struct containerd_config *config, const struct json *plugin)
{
    static const char *const deprecated[] = {"default_runtime", "untrusted_workload_runtime"};
    const struct json *section = json_get(plugin, "containerd"), *runtimes = json_get(section, "runtimes");
    const struct json *usual = json_get(runtimes, json_get_string(section, "default_runtime_name") ?: "runc");
    strings outer = command_with(arena, (strings){0}, "containerd", NULL);

    if (usual)
        add_runtime(arena, config, usual, command_with(arena, outer, "runtimes", usual->key, NULL));
    json_each (runtime, runtimes)
        if (runtime->key)
            add_runtime(arena, config, runtime, command_with(arena, outer, "runtimes", runtime->key, NULL));
    for (size_t i = 0; i < LENGTH(deprecated); i++)
        if (text_or_null(json_get(section, deprecated[i]), "runtime_type"))
            add_runtime(arena, config, json_get(section, deprecated[i]),
                        command_with(arena, outer, deprecated[i], NULL));
}

static void guess_runtimes(struct arena *arena, struct containerd_config *config)
{
    for (size_t i = config->files.count; i > 0; i--) {
        const struct config_file *file = &config->files.items[i - 1];

        add_runtimes(arena, config, plugin_table(file->root, cri_plugin_in(config, file)));
    }
    if (!config->runtimes.count)
        *PUSH(arena, &config->runtimes) =
            (struct cri_runtime){"runc", .keys = split(arena, "containerd.runtimes.runc", ".")};
}

/* containerd can run without a file, but "config dump" then fails. */
static int ask(struct arena *arena, struct containerd_config *config, struct error *error)
{
    const char *path = config->files.items->path, *verb = access(path, F_OK) == 0 ? "dump" : "default";
    strings command = command_with(arena, (strings){0}, "containerd", "--config", path, "config", verb, NULL);
    const char *printed = engine_ask(arena, command, error);
    struct text dump = {.arena = arena};

    text_add(&dump, printed ?: "");
    if (!printed || toml_parse(arena, &dump, &config->effective, error) < 0)
        return fail_within(error, "\"containerd config %s\" fails", verb);
    return 0;
}

int containerd_config_load(struct arena *arena, const char *root, struct containerd_config *config, struct error *error)
{
    *config = (struct containerd_config){.daemon = *root ? (struct daemon){0} : daemon_find(arena, "containerd")};

    const char *path = daemon_last_flag(arena, &config->daemon, "config", "c", MAIN_FILE);
    if (*path != '/')
        path = arena_printf(arena, "/proc/%d/cwd/%s", config->daemon.pid, path);
    add_file(arena, config, arena_printf(arena, "%s%s", root, path));
    for (size_t i = 0; i < config->files.count; i++)
        add_imports(arena, root, config, config->files.items[i]);

    /* This machine's containerd would follow an image's imports out of the image. */
    int result = *root ? 0 : ask(arena, config, error);
    const struct json *effective = config->effective;
    strings disabled = json_strings(arena, json_get(effective ?: config->files.items->root, "disabled_plugins"));
    const struct json *server = json_get(effective, "grpc") ?: plugin_table(effective, "io.containerd.server.v1.grpc");

    /* From 2.2 on, containerd has default imports. */
    add_imports(arena, root, config, (struct config_file){config->files.items->path, effective});
    add_runtimes(arena, config, plugin_table(effective, cri_plugin_for(json_get_u64(effective, "version"))));
    if (!config->runtimes.count)
        guess_runtimes(arena, config);
    for (size_t i = 0; i < LENGTH(cri_plugins); i++)
        config->lacks_cri |= strings_contain(disabled, cri_plugins[i]);
    config->address =
        daemon_last_flag(arena, &config->daemon, "address", "a", text_or_null(server, "address") ?: USUAL_ADDRESS);
    return result;
}

/* containerd 1 lists the files that it has loaded. Early releases skip those of a relative pattern. */
static bool is_loaded(struct arena *arena, const struct containerd_config *config, const struct config_file *file)
{
    strings loaded = json_strings(arena, json_get(config->effective, "imports"));

    each (path, loaded)
        if (is_same_file(*path, file->path))
            return true;
    return !strings_contain(loaded, config->files.items->path);
}

/* Before containerd 2, the last file that has a plugin's table replaces that table as a whole. */
static const struct config_file *find_deciding_file(struct arena *arena, const struct containerd_config *config)
{
    const struct config_file *deciding = config->files.items;

    each (file, config->files)
        if (plugin_table(file->root, cri_plugin_in(config, file)) && is_loaded(arena, config, file))
            deciding = file;
    return deciding;
}

struct table_location containerd_locate_table(struct arena *arena, const struct containerd_config *config,
                                              const struct cri_runtime *runtime)
{
    const struct config_file *file = find_deciding_file(arena, config);
    const char *plugin = cri_plugin_in(config, file);
    struct table_location location = {.path = file->path};
    struct text header = {.arena = arena};

    if (!json_first(file->root)) {
        uint64_t version = json_get_u64(config->effective, "version") ?: 2;

        plugin = cri_plugin_for(version);
        location.version_line = arena_printf(arena, "version = %u", (unsigned)version);
    }

    const struct json *table = plugin_table(file->root, plugin);
    text_printf(&header, "[plugins.%s", toml_key(arena, plugin));
    each (key, runtime->keys) {
        text_printf(&header, ".%s", toml_key(arena, *key));
        table = json_get(table, *key);
    }
    text_add(&header, "]");
    location.header = header.bytes;
    location.line = toml_lines(table).first;
    return location;
}

bool containerd_file_is_obsolete(const struct containerd_config *config)
{
    const struct json *main_file = config->files.items->root;

    return json_first(main_file) && json_get_u64(main_file, "version") < 2 &&
           json_get_u64(config->effective, "version") > 2;
}

/* As in Go's path.Match, "*" alone does not cross the slash. */
bool runtime_passes_annotations(const struct cri_runtime *runtime)
{
    each (pattern, runtime->pod_annotations)
        if (fnmatch(*pattern, ANNOTATION_PROFILE, FNM_PATHNAME) == 0)
            return true;
    return false;
}
