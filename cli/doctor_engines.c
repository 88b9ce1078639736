/* Will each installed engine find the hook? */
#include "cli/child.h"
#include "cli/doctor.h"
#include "cli/engines.h"

#include <unistd.h>

/* Returns whether the engine calls the hook. */
static bool check_hook_dirs(struct doctor *doctor, const char *engine, strings dirs)
{
    struct arena *arena = doctor->cli->arena;
    const char *remedy = arena_printf(arena, "run \"oci-perf setup %s\"", engine), *found = NULL;
    const struct json *ours = NULL;

    each (dir, dirs) {
        strings files = sys_list(arena, NULL, "%s", *dir);

        each (file, files) {
            const char *path = arena_printf(arena, "%s/%s", *dir, *file);
            const struct json *root;
            struct error error;

            if (!ends_with(*file, ".json"))
                continue;
            if (json_load(arena, AT_FDCWD, path, &root, &error) < 0 || !root) {
                doctor_find(doctor, engine, VERDICT_PROBLEM, "repair or remove it",
                            "%s is malformed, which stops every container from starting", path);
            } else if (ends_with(json_get_string(json_get(root, "hook"), "path") ?: "", "/oci-perf-hook")) {
                found = path;
                ours = root;
            }
        }
    }

    const char *hook = json_get_string(json_get(ours, "hook"), "path");
    if (!hook)
        doctor_find(doctor, engine, VERDICT_WARNING, remedy, "no file names the hook in %s",
                    dirs.count ? join(arena, dirs, " or ") : "any directory that it reads");
    else if (access(hook, X_OK) < 0)
        doctor_find(doctor, engine, VERDICT_PROBLEM, remedy,
                    "%s names %s, which cannot be run and is skipped in silence", found, hook);
    else
        doctor_find(doctor, engine, VERDICT_OK, NULL, "%s counts %s", found,
                    json_get_bool(json_get(ours, "when"), "always")
                        ? "every container"
                        : "containers with an annotation such as oci-perf/profile=default");
    return hook;
}

static bool mentions_hook(struct arena *arena, const char *path)
{
    struct text contents = {.arena = arena};

    return file_read(AT_FDCWD, path, &contents, &(struct error){0}) == 0 && strstr(contents.bytes, "oci-perf-hook");
}

static bool check_containerd(struct doctor *doctor)
{
    struct arena *arena = doctor->cli->arena;
    strings lines =
        split(arena, child_output(arena, (const char *const[]){"containerd", "config", "dump", NULL}), "\n");

    each (line, lines) {
        strings words = split(arena, *line, "\"'");

        if (starts_with(*line, "base_runtime_spec") && words.count == 2 && mentions_hook(arena, words.items[1])) {
            doctor_find(doctor, "containerd", VERDICT_OK, NULL, "its base spec %s calls the hook", words.items[1]);
            return true;
        }
    }
    doctor_find(doctor, "containerd", VERDICT_WARNING,
                "run \"oci-perf setup containerd\", and edit config.toml as it says",
                "no base_runtime_spec calls the hook");
    return false;
}

static bool check_docker(struct doctor *doctor)
{
    bool found = mentions_hook(doctor->cli->arena, "/etc/cdi/oci-perf.json");

    if (found)
        doctor_find(doctor, "docker", VERDICT_OK, NULL, "counts containers that have --device " CDI_KIND "=default");
    else
        doctor_find(doctor, "docker", VERDICT_WARNING, "run \"oci-perf setup docker\"", "no CDI spec calls the hook");
    return found;
}

void doctor_check_engines(struct doctor *doctor)
{
    struct arena *arena = doctor->cli->arena;
    strings crio_dirs = configured_hook_dirs(arena, split(arena, "/etc/crio/crio.conf", " "));
    bool rootless = doctor->cli->config.rootless, any = false;

    if (!crio_dirs.count)
        *PUSH(arena, &crio_dirs) = SYSTEM_HOOKS;
    if (program_path(arena, "podman"))
        any |= check_hook_dirs(doctor, "podman", podman_hook_dirs(arena, rootless));
    if (!rootless && program_path(arena, "crio"))
        any |= check_hook_dirs(doctor, "crio", crio_dirs);
    if (!rootless && program_path(arena, "containerd"))
        any |= check_containerd(doctor);
    if (!rootless && program_path(arena, "dockerd"))
        any |= check_docker(doctor);
    if (!any)
        doctor_find(doctor, "engines", VERDICT_WARNING,
                    "run \"oci-perf setup\"; \"oci-perf run\" and \"stat\" work without",
                    "no engine calls the hook, so no container is counted by itself");
}
