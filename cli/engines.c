#include "cli/engines.h"

#include "cli/child.h"

#include <limits.h>

/* Well past the hook's own deadline: a runtime's timeout fails the container. */
enum { RUNTIME_TIMEOUT_SECONDS = 30 };

int hook_call_make(struct cli *cli, struct hook_call *call)
{
    static const char *const variables[] = {"HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
                                            "XDG_RUNTIME_DIR"};
    char absolute[PATH_MAX];

    *call = (struct hook_call){.path = hook_path(cli->arena, &cli->error)};
    if ((option(cli, "config") || getenv("OCI_PERF_CONFIG")) && cli->config.path &&
        realpath(cli->config.path, absolute)) {
        *PUSH(cli->arena, &call->arguments) = "--config";
        *PUSH(cli->arena, &call->arguments) = arena_strdup(cli->arena, absolute);
    }
    for (size_t i = 0; cli->config.rootless && i < LENGTH(variables); i++)
        if (getenv(variables[i]))
            *PUSH(cli->arena, &call->environment) =
                arena_printf(cli->arena, "%s=%s", variables[i], getenv(variables[i]));
    return call->path ? 0 : -1;
}

static void put_call(struct json_writer *writer, const struct hook_call *call, const char *profile)
{
    put_string(writer, "path", call->path);
    put_array(writer, "args");
    put_string(writer, NULL, "oci-perf-hook");
    each (argument, call->arguments)
        put_string(writer, NULL, *argument);
    if (profile) {
        put_string(writer, NULL, "--profile");
        put_string(writer, NULL, profile);
    }
    end_array(writer);
    if (call->environment.count)
        put_strings(writer, "env", call->environment);
    put_u64(writer, "timeout", RUNTIME_TIMEOUT_SECONDS);
}

struct text hooks_d_file(struct arena *arena, const struct hook_call *call, bool always)
{
    struct text file = {.arena = arena};
    struct json_writer writer = {.out = &file, .line_depth = 2};

    put_object(&writer, NULL);
    put_string(&writer, "version", "1.0.0");
    put_object(&writer, "hook");
    put_call(&writer, call, NULL);
    end_object(&writer);
    put_object(&writer, "when");
    if (always) {
        put_bool(&writer, "always", true);
    } else {
        put_object(&writer, "annotations");
        put_string(&writer, "^oci-perf/", ".*");
        end_object(&writer);
    }
    end_object(&writer);
    put_strings(&writer, "stages", split(arena, "prestart poststop", " "));
    end_object(&writer);
    return file;
}

static const char *const stages[] = {"createRuntime", "poststop"};

static void put_spec_hooks(struct json_writer *writer, const struct json *others, const struct hook_call *call)
{
    put_object(writer, "hooks");
    json_each (stage, others)
        if (stage->key && !same(stage->key, stages[0]) && !same(stage->key, stages[1]))
            put_tree(writer, stage->key, stage);
    for (size_t i = 0; i < LENGTH(stages); i++) {
        put_array(writer, stages[i]);
        json_each (other, json_get(others, stages[i]))
            if (!ends_with(json_get_string(other, "path") ?: "", "/oci-perf-hook"))
                put_tree(writer, NULL, other);
        if (call) {
            put_object(writer, NULL);
            put_call(writer, call, NULL);
            end_object(writer);
        }
        end_array(writer);
    }
    end_object(writer);
}

struct text base_spec_file(struct arena *arena, const struct json *spec, const struct hook_call *call)
{
    struct text file = {.arena = arena};
    struct json_writer writer = {.out = &file, .line_depth = 3};

    put_object(&writer, NULL);
    json_each (member, spec)
        if (!same(member->key, "hooks"))
            put_tree(&writer, member->key, member);
    put_spec_hooks(&writer, json_get(spec, "hooks"), call);
    end_object(&writer);
    return file;
}

struct text cdi_file(struct arena *arena, const struct hook_call *call, profile_list profiles)
{
    struct text file = {.arena = arena};
    struct json_writer writer = {.out = &file, .line_depth = 5};

    put_object(&writer, NULL);
    put_string(&writer, "cdiVersion", "0.5.0");
    put_string(&writer, "kind", CDI_KIND);
    put_array(&writer, "devices");
    each (profile, profiles) {
        /* One name that CDI does not allow would void the whole file. */
        const char *name = lowercase(arena, profile->name);

        if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-.")] || strchr("_-.", *name) ||
            strchr("_-.", name[strlen(name) - 1]))
            continue;
        put_object(&writer, NULL);
        put_string(&writer, "name", profile->name);
        put_object(&writer, "containerEdits");
        put_array(&writer, "hooks");
        for (size_t i = 0; i < LENGTH(stages); i++) {
            put_object(&writer, NULL);
            put_string(&writer, "hookName", stages[i]);
            put_call(&writer, call, profile->name);
            end_object(&writer);
        }
        end_array(&writer);
        end_object(&writer);
        end_object(&writer);
    }
    end_array(&writer);
    end_object(&writer);
    return file;
}

/* Reads just enough TOML for `hooks_dir = [ "a", "b" ]`, on one line or many. */
static void read_hook_dirs(struct arena *arena, const char *path, strings *dirs)
{
    struct text contents = {.arena = arena};
    bool inside = false;

    file_read(AT_FDCWD, path, &contents, &(struct error){0});
    strings lines = split(arena, contents.bytes, "\n");
    each (line, lines) {
        if (starts_with(*line, "hooks_dir")) {
            inside = true;
            *dirs = (strings){0};
        }
        strings words = inside ? split(arena, arena_strndup(arena, *line, strcspn(*line, "#")), "\"'") : (strings){0};
        each (word, words) {
            if (**word == '/')
                *PUSH(arena, dirs) = *word;
            inside &= !ends_with(*word, "]");
        }
    }
}

strings configured_hook_dirs(struct arena *arena, strings paths)
{
    strings dirs = {0};

    each (path, paths) {
        strings drop_ins = sys_list(arena, NULL, "%s.d", *path);

        read_hook_dirs(arena, *path, &dirs);
        each (drop_in, drop_ins)
            read_hook_dirs(arena, arena_printf(arena, "%s.d/%s", *path, *drop_in), &dirs);
    }
    return dirs;
}

strings podman_hook_dirs(struct arena *arena, bool rootless)
{
    strings files = split(
        arena, getenv("CONTAINERS_CONF") ?: "/usr/share/containers/containers.conf\n/etc/containers/containers.conf",
        "\n");

    if (rootless && !getenv("CONTAINERS_CONF"))
        *PUSH(arena, &files) =
            arena_printf(arena, "%s/containers/containers.conf", xdg_directory(arena, "XDG_CONFIG_HOME", ".config"));

    strings dirs = configured_hook_dirs(arena, files);
    return dirs.count ? dirs : split(arena, SYSTEM_HOOKS, " ");
}
