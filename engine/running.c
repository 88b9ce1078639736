#include "engine/running.h"

#include "base/file.h"
#include "base/json.h"
#include "base/process.h"
#include "engine/engines.h"
#include "oci/conmon.h"

#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

struct candidate {
    pid_t monitor;
    const char *id, *name, *bundle, *pid_file;
};

static void add_annotations(struct arena *arena, struct oci_state *state)
{
    SCOPED_ARENA(scratch);
    const struct json *spec = NULL;
    struct error error;

    json_load(&scratch, AT_FDCWD, arena_printf(&scratch, "%s/config.json", state->bundle), &spec, &error);
    json_each (member, json_get(spec, "annotations"))
        if (member->key && json_string(member))
            *PUSH(arena, &state->annotations) = (struct annotation){
                arena_strdup(arena, member->key), arena_strndup(arena, member->text, LONGEST_ANNOTATION + 1)};
}

/* 0 if it cannot be read. `path` may be NULL. */
static pid_t read_pid_file(const char *path)
{
    SCOPED_ARENA(scratch);

    return (pid_t)strtol(sys_read(&scratch, NULL, "%s", path ?: "") ?: "", NULL, 10);
}

/* A pid file may be stale, or belong to another monitor's container. */
static void add_if_running(struct arena *arena, struct candidate candidate, running_list *found)
{
    struct running_container container = {
        .state = {candidate.id, "running", candidate.bundle, .pid = read_pid_file(candidate.pid_file)}};
    struct process process;

    if (!candidate.bundle || process_parent(container.state.pid) != candidate.monitor)
        return;
    if (process_inspect(container.state.pid, &process, &(struct error){0}) != PROCESS_ALIVE)
        return;
    add_annotations(arena, &container.state);
    container.identity = engine_identify(arena, &container.state);
    container.identity.container.name = container.identity.container.name ?: candidate.name;
    if (!container.identity.is_pause)
        *PUSH(arena, found) = container;
}

static void scan_conmon(struct arena *arena, pid_t pid, running_list *found)
{
    struct conmon conmon;

    if (conmon_parse(process_arguments(arena, pid), &conmon))
        add_if_running(arena, (struct candidate){pid, conmon.id, conmon.name, conmon.bundle, conmon.pid_file}, found);
}

/* A shim's working directory is its first container's bundle. The pod's other bundles are its siblings. */
static void scan_shim(struct arena *arena, pid_t pid, running_list *found)
{
    SCOPED_ARENA(scratch);
    char cwd[PATH_MAX] = "";

    if (readlink(arena_printf(&scratch, "/proc/%d/cwd", pid), cwd, sizeof cwd - 1) < 0)
        return;

    /* Goes through /proc, because the shim may see other mounts. The last part is containerd's namespace. */
    const char *bundles = arena_printf(&scratch, "/proc/%d/cwd/../../%s", pid, basename(dirname(cwd)));
    strings ids = sys_list(&scratch, NULL, "%s", bundles);

    each (id, ids) {
        const char *pid_file = arena_printf(&scratch, "%s/%s/init.pid", bundles, *id);

        if (process_parent(read_pid_file(pid_file)) == pid)
            add_if_running(arena,
                           (struct candidate){pid, arena_strdup(arena, *id), NULL,
                                              arena_printf(arena, "%s/%s", bundles, *id), pid_file},
                           found);
    }
}

/* Any user can give a process a monitor's name, even inside a container. */
static bool is_own_process(struct arena *arena, pid_t pid)
{
    struct stat status;

    if (stat(arena_printf(arena, "/proc/%d", pid), &status) < 0 || status.st_uid != geteuid())
        return false;
    return process_pid_namespace(pid) == pid_namespace();
}

/* The bundle's path, from crun's "status" or runc's "state.json". NULL if the directory has neither. */
static const char *bundle_in_runtime_state(struct arena *arena, const char *directory)
{
    SCOPED_ARENA(scratch);
    const struct json *state = NULL;
    struct error error;

    if (json_load(&scratch, AT_FDCWD, arena_printf(&scratch, "%s/status", directory), &state, &error) == 0)
        return arena_strdup(arena, json_get_string(state, "bundle"));
    json_load(&scratch, AT_FDCWD, arena_printf(&scratch, "%s/state.json", directory), &state, &error);
    json_each (label, json_get(json_get(state, "config"), "labels"))
        if (starts_with(json_string(label) ?: "", "bundle="))
            return arena_strdup(arena, label->text + strlen("bundle="));
    return NULL;
}

/* conmon-rs names no container on its command line, so they are found in the runtime's own directory. */
static void scan_runtime_root(struct arena *arena, const char *root, indexes monitors, running_list *found)
{
    strings ids = sys_list(arena, NULL, "%s", root);

    each (id, ids) {
        const char *bundle = bundle_in_runtime_state(arena, arena_printf(arena, "%s/%s", root, *id));
        const char *pid_file = bundle ? arena_printf(arena, "%s/pidfile", bundle) : "";
        pid_t parent = process_parent(read_pid_file(pid_file));

        each (monitor, monitors)
            if ((pid_t)*monitor == parent)
                add_if_running(arena, (struct candidate){parent, *id, NULL, bundle, pid_file}, found);
    }
}

static void scan_conmon_rs(struct arena *arena, indexes monitors, running_list *found)
{
    strings seen = {0};

    each (monitor, monitors) {
        const char *root = conmon_rs_runtime_root(arena, process_arguments(arena, (pid_t)*monitor));

        if (root && !strings_contain(seen, root))
            scan_runtime_root(arena, *PUSH(arena, &seen) = root, monitors, found);
    }
}

running_list running_containers(struct arena *arena)
{
    SCOPED_ARENA(scratch);
    strings entries = sys_list(&scratch, NULL, "/proc");
    running_list found = {0};
    indexes conmon_rs_pids = {0};

    each (entry, entries) {
        pid_t pid = (pid_t)strtol(*entry, NULL, 10);
        const char *command = pid ? sys_read(&scratch, NULL, "/proc/%d/comm", pid) : NULL;

        if (same(command, "conmon") && is_own_process(&scratch, pid))
            scan_conmon(arena, pid, &found);
        if (same(command, "containerd-shim") && is_own_process(&scratch, pid))
            scan_shim(arena, pid, &found);
        if (same(command, "conmonrs") && is_own_process(&scratch, pid))
            *PUSH(&scratch, &conmon_rs_pids) = (size_t)pid;
    }
    scan_conmon_rs(arena, conmon_rs_pids, &found);
    return found;
}

running_list running_named(struct arena *arena, running_list all, const char *reference)
{
    running_list exact = {0}, by_prefix = {0};

    each (running, all) {
        const struct container *container = &running->identity.container;

        if (same(container->name, reference) || same(container->id, reference))
            *PUSH(arena, &exact) = *running;
        else if (*reference && starts_with(container->id, reference))
            *PUSH(arena, &by_prefix) = *running;
    }
    return exact.count ? exact : by_prefix;
}
