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

/* A pid file may be stale, or belong to another monitor's container. */
static void add_if_running(struct arena *arena, struct candidate candidate, running_list *found)
{
    const char *pid_text = candidate.pid_file ? sys_read(arena, NULL, "%s", candidate.pid_file) : NULL;
    struct running_container container = {
        .state = {candidate.id, "running", candidate.bundle, .pid = (pid_t)strtol(pid_text ?: "", NULL, 10)}};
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

static void look_at_conmon(struct arena *arena, pid_t pid, running_list *found)
{
    struct conmon conmon;

    if (conmon_parse(process_arguments(arena, pid), &conmon))
        add_if_running(arena, (struct candidate){pid, conmon.id, conmon.name, conmon.bundle, conmon.pid_file}, found);
}

/* A shim of containerd works in its first container's bundle. Those of its pod's other containers lie beside that. */
static void look_at_shim(struct arena *arena, pid_t pid, running_list *found)
{
    SCOPED_ARENA(scratch);
    char workplace[PATH_MAX] = "";

    if (readlink(arena_printf(&scratch, "/proc/%d/cwd", pid), workplace, sizeof workplace - 1) < 0)
        return;

    /* Through /proc, since the shim may see other mounts. The way back down names containerd's namespace. */
    const char *bundles = arena_printf(&scratch, "/proc/%d/cwd/../../%s", pid, basename(dirname(workplace)));
    strings ids = sys_list(&scratch, NULL, "%s", bundles);

    each (id, ids) {
        const char *pid_file = arena_printf(&scratch, "%s/%s/init.pid", bundles, *id);
        pid_t first = (pid_t)strtol(sys_read(&scratch, NULL, "%s", pid_file) ?: "", NULL, 10);

        if (process_parent(first) == pid)
            add_if_running(arena,
                           (struct candidate){pid, arena_strdup(arena, *id), NULL,
                                              arena_printf(arena, "%s/%s", bundles, *id), pid_file},
                           found);
    }
}

/* Anybody can give a process that name, also inside a container. */
static bool is_own_kind(struct arena *arena, pid_t pid)
{
    struct stat status;

    if (stat(arena_printf(arena, "/proc/%d", pid), &status) < 0 || status.st_uid != geteuid())
        return false;
    return process_pid_namespace(pid) == pid_namespace();
}

running_list running_containers(struct arena *arena)
{
    SCOPED_ARENA(scratch);
    strings entries = sys_list(&scratch, NULL, "/proc");
    running_list found = {0};

    each (entry, entries) {
        pid_t pid = (pid_t)strtol(*entry, NULL, 10);
        const char *command = pid ? sys_read(&scratch, NULL, "/proc/%d/comm", pid) : NULL;

        if (same(command, "conmon") && is_own_kind(&scratch, pid))
            look_at_conmon(arena, pid, &found);
        if (same(command, "containerd-shim") && is_own_kind(&scratch, pid))
            look_at_shim(arena, pid, &found);
    }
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
