/*
 * /proc/PID/cgroup. In a private cgroup namespace the kernel gives paths from the namespace's root, and does not name
 * the cgroups above it. Where a mount shows those, the paths are rewritten to start from its top.
 */
#include "base/file.h"
#include "cgroup/mounts.h"

#include <unistd.h>

struct search {
    struct arena *arena;
    const char *top, *rest, *pid;
};

static bool holds_process(const struct search *search, const char *path)
{
    SCOPED_ARENA(scratch);
    struct text members = {.arena = &scratch};

    text_add(&members, "\n");
    if (file_read(AT_FDCWD, arena_printf(&scratch, "%s%s/cgroup.procs", search->top, path), &members,
                  &(struct error){0}) < 0)
        return false;
    return strstr(members.bytes, search->pid);
}

/* Tries every name for each level that has none. */
static const char *find_below(const struct search *search, const char *above, unsigned unnamed_levels)
{
    SCOPED_ARENA(scratch);

    if (!unnamed_levels) {
        const char *path = arena_printf(&scratch, "%s%s", above, search->rest);

        return holds_process(search, path) ? arena_strdup(search->arena, *path ? path : "/") : NULL;
    }

    strings children = dir_list_directories(&scratch, AT_FDCWD, arena_printf(&scratch, "%s%s", search->top, above));
    each (child, children) {
        const char *found = find_below(search, arena_printf(&scratch, "%s/%s", above, *child), unnamed_levels - 1);

        if (found)
            return found;
    }
    return NULL;
}

/* A line is NUMBER:CONTROLLERS:PATH. `likely` is the path that the line before was given. */
static const char *rewrite_line(struct arena *arena, const char *line, pid_t pid, const char **likely)
{
    char *path = arena_strdup(arena, line);
    const char *number = strsep(&path, ":"), *controllers = strsep(&path, ":");

    if (!path)
        return line;

    const struct cgroup hierarchy = {.version = same(number, "0") ? 2 : 1,
                                     .controller = arena_strndup(arena, controllers, strcspn(controllers, ","))};
    struct outer_mount mount = outer_mount_find(arena, &hierarchy);
    struct search search = {arena, mount.point, .pid = arena_printf(arena, "\n%d\n", pid)};
    unsigned levels_up = cgroup_levels_up(path, &search.rest);
    if (!mount.point)
        return line;
    if (same(search.rest, "/"))
        search.rest = "";
    if (!*likely || !holds_process(&search, *likely))
        *likely = levels_up <= mount.levels_up ? find_below(&search, "", mount.levels_up - levels_up) : NULL;
    /* Left as it was, a path would be read from the mount's top, and could name another's cgroup. */
    return arena_printf(arena, "%s:%s:%s", number, controllers, *likely ?: "/..");
}

const char *cgroup_membership(struct arena *arena, const char *root, pid_t pid, struct error *error)
{
    SCOPED_ARENA(scratch);
    const char *process = pid ? arena_printf(&scratch, "%d", pid) : "self", *likely = NULL;
    struct text contents = {.arena = &scratch}, rewritten = {.arena = arena};

    if (file_read(AT_FDCWD, arena_printf(&scratch, "%s/proc/%s/cgroup", root ?: "", process), &contents, error) < 0)
        return NULL;
    if (root || is_in_first_cgroup_namespace())
        return arena_strdup(arena, text_string(&contents));

    strings lines = split(&scratch, text_string(&contents), "\n");
    each (line, lines)
        text_printf(&rewritten, "%s\n", rewrite_line(&scratch, *line, pid ?: getpid(), &likely));
    return text_string(&rewritten);
}
