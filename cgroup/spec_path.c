#include "cgroup/spec_path.h"

#include "base/process.h"
#include "cgroup/cgroup.h"

/* "a-b.slice" lies in "a.slice". */
static void add_slice(struct text *path, const char *slice)
{
    if (same(slice, "-.slice"))
        return;
    for (const char *dash = slice; (dash = strchr(dash + 1, '-'));)
        text_printf(path, "/%.*s.slice", (int)(dash - slice), slice);
    text_printf(path, "/%s", slice);
}

/* Turns systemd's SLICE:PREFIX:NAME into the path of its scope. NULL for the root, and for what is no path at all. */
static const char *cgroup_path_of_spec(struct arena *arena, const char *spec_path)
{
    strings parts = split(arena, spec_path, ":");
    struct text path = {.arena = arena};

    if (strstr(spec_path, ".."))
        return NULL;
    if (*spec_path == '/')
        return spec_path[1] ? spec_path : NULL;
    if (parts.count != 3 || !ends_with(parts.items[0], ".slice"))
        return NULL;
    add_slice(&path, parts.items[0]);
    text_printf(&path, "/%s-%s.scope", parts.items[1], parts.items[2]);
    return path.bytes;
}

static bool is_older(const struct process *a, const struct process *b)
{
    return a->start_ticks != b->start_ticks ? a->start_ticks < b->start_ticks : a->pid < b->pid;
}

static void keep_oldest(struct cgroup cgroup, struct process *oldest)
{
    SCOPED_ARENA(scratch);
    struct process process;
    struct error error;

    if (cgroup_locate(&scratch, NULL, &cgroup, &error) < 0)
        return;

    pid_list pids = cgroup_processes(&scratch, &cgroup);
    each (pid, pids)
        if (process_inspect(*pid, &process, &error) == PROCESS_ALIVE && (!oldest->pid || is_older(&process, oldest)))
            *oldest = process;
}

pid_t cgroup_first_process(const char *spec_path)
{
    SCOPED_ARENA(scratch);
    struct process oldest = {0};
    struct cgroup cgroup;
    struct error error;

    /* This process's own cgroup tells which hierarchy has perf_event. */
    if (cgroup_of_process(&scratch, NULL, 0, &cgroup, &error) < 0)
        return 0;
    cgroup.path = cgroup_path_of_spec(&scratch, spec_path);
    if (!cgroup.path || cgroup_locate(&scratch, NULL, &cgroup, &error) < 0)
        return 0;

    strings paths = cgroup_walk(&scratch, &cgroup);
    each (path, paths) {
        cgroup.path = *path;
        keep_oldest(cgroup, &oldest);
    }
    return oldest.pid;
}
