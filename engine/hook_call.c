#include "engine/hook_call.h"

#include "base/child.h"

#include <limits.h>
#include <unistd.h>

#define HOOK_NAME "oci-perf-hook"
#define SHELL "/bin/sh"
/* A runtime may take a pipe that is closed early for a failure. */
#define IGNORE_STATE "cat >/dev/null; exit 0"
#define GUARD "test -x \"$0\" && exec \"$0\" \"$@\"; " IGNORE_STATE

/* Much longer than the hook's own deadline, because a runtime's timeout fails the container. */
enum { RUNTIME_TIMEOUT_SECONDS = 30 };

const char *const hook_stages[2] = {"createRuntime", "poststop"};

const char *own_program_path(struct arena *arena, const char *name, struct error *error)
{
    char self[PATH_MAX] = "";
    const char *slash = readlink("/proc/self/exe", self, sizeof self - 1) > 0 ? strrchr(self, '/') : NULL;
    const char *beside = slash ? arena_printf(arena, "%.*s/%s", (int)(slash - self), self, name) : "";
    const char *path = access(beside, X_OK) == 0 ? beside : program_path(arena, name);

    if (!path)
        error_set(error, "%s is neither beside this program nor on PATH; install it", name);
    return path;
}

const char *hook_path(struct arena *arena, struct error *error)
{
    return own_program_path(arena, HOOK_NAME, error);
}

int own_command(struct arena *arena, const char *name, const struct config *config, strings *command,
                struct error *error)
{
    *command = (strings){0};
    *PUSH(arena, command) = own_program_path(arena, name, error);
    if (config->path)
        *PUSH(arena, command) = arena_printf(arena, "--config=%s", config->path);
    return *command->items ? 0 : -1;
}

int hook_call_make(struct arena *arena, const struct config *config, bool config_is_named, struct hook_call *call,
                   struct error *error)
{
    static const char *const variables[] = {"HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
                                            "XDG_RUNTIME_DIR"};
    char absolute[PATH_MAX];

    *call = (struct hook_call){.path = hook_path(arena, error)};
    if (config_is_named && config->path && realpath(config->path, absolute)) {
        *PUSH(arena, &call->arguments) = "--config";
        *PUSH(arena, &call->arguments) = arena_strdup(arena, absolute);
    }
    for (size_t i = 0; config->rootless && i < LENGTH(variables); i++)
        if (getenv(variables[i]))
            *PUSH(arena, &call->environment) = arena_printf(arena, "%s=%s", variables[i], getenv(variables[i]));
    return call->path ? 0 : -1;
}

void hook_call_put(struct json_writer *writer, const struct hook_call *call, const char *profile)
{
    put_string(writer, "path", call->is_guarded ? SHELL : call->path);
    put_array(writer, "args");
    if (call->is_guarded) {
        put_string(writer, NULL, "sh");
        put_string(writer, NULL, "-c");
        put_string(writer, NULL, GUARD);
    }
    put_string(writer, NULL, call->is_guarded ? call->path : HOOK_NAME);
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

void idle_hook_put(struct json_writer *writer)
{
    put_string(writer, "path", SHELL);
    put_strings(writer, "args", (strings){(const char *[]){"sh", "-c", IGNORE_STATE}, 3});
}

bool hook_call_read(struct arena *arena, const struct json *hook, struct hook_call *call)
{
    struct hook_call found = {.path = json_get_string(hook, "path")};
    const struct json *name = json_first(json_get(hook, "args"));

    /* The hook's path follows "sh -c SCRIPT". */
    found.is_guarded = same(found.path, SHELL);
    for (int word = 0; found.is_guarded && name && word < 3; word++)
        name = name->next;
    if (found.is_guarded)
        found.path = json_string(name);
    if (!ends_with(found.path ?: "", "/" HOOK_NAME))
        return false;
    for (const struct json *word = name ? name->next : NULL; word; word = word->next)
        *PUSH(arena, &found.arguments) = json_string(word) ?: "";
    if (call)
        *call = found;
    return true;
}

const char *hook_call_option(const struct hook_call *call, const char *name)
{
    strings words = call->arguments;
    const char *value = NULL;

    for (size_t i = 0; i < words.count; i++) {
        const char *next = i + 1 < words.count ? words.items[i + 1] : "";

        if (same(words.items[i], name))
            value = starts_with(next, "--") ? "" : next;
        else if (starts_with(words.items[i], name) && words.items[i][strlen(name)] == '=')
            value = words.items[i] + strlen(name) + 1;
    }
    return value;
}

bool has_unguarded_call(const struct json *document)
{
    json_each (child, document)
        if (has_unguarded_call(child))
            return true;
    return ends_with(json_get_string(document, "path") ?: "", "/" HOOK_NAME);
}
