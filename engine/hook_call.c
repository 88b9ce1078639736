#include "engine/hook_call.h"

#include "base/child.h"
#include "base/file.h"

#include <limits.h>
#include <unistd.h>

#define HOOK_NAME "oci-perf-hook"

/* Well past the hook's own deadline: a runtime's timeout fails the container. */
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
    put_string(writer, "path", call->path);
    put_array(writer, "args");
    put_string(writer, NULL, HOOK_NAME);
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

bool hook_is_ours(const struct json *hook)
{
    return ends_with(json_get_string(hook, "path") ?: "", "/" HOOK_NAME);
}

bool file_mentions_hook(const char *path)
{
    SCOPED_ARENA(scratch);
    struct text contents = {.arena = &scratch};

    return file_read(AT_FDCWD, path, &contents, &(struct error){0}) == 0 && strstr(contents.bytes, HOOK_NAME);
}
