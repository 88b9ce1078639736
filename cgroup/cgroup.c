#include "cgroup/cgroup.h"

#include "base/directory_identity.h"
#include "base/file.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <unistd.h>

bool cgroup_path_within(const char *path, const char *ancestor)
{
    size_t length = same(ancestor, "/") ? 0 : strlen(ancestor);

    return strncmp(path, ancestor, length) == 0 && (path[length] == '/' || !path[length]);
}

bool cgroup_of_membership(struct arena *arena, const char *membership, const char *controller, struct cgroup *cgroup)
{
    SCOPED_ARENA(scratch);

    *cgroup = (struct cgroup){.controller = controller, .membership = membership};
    /* A line is NUMBER:CONTROLLERS:PATH. */
    for (char *rest = arena_strdup(&scratch, membership); rest && cgroup->version != 1;) {
        char *path = strsep(&rest, "\n");
        const char *number = strsep(&path, ":"), *controllers = strsep(&path, ":");

        if (!path || *path != '/')
            continue;
        bool is_on_v1 =
            strstr(controllers, controller) && strings_contain(split(&scratch, controllers, ","), controller);
        if (!is_on_v1 && !same(number, "0"))
            continue;
        cgroup->path = arena_strdup(arena, path);
        cgroup->version = is_on_v1 ? 1 : 2;
        cgroup->hierarchy = (unsigned)strtoul(number, NULL, 10);
    }
    return cgroup->path;
}

static int find_in_hierarchy(struct arena *arena, const char *root, pid_t pid, const char *controller,
                             struct cgroup *cgroup, struct error *error)
{
    const char *membership = cgroup_membership(arena, root, pid, error);

    *cgroup = (struct cgroup){0};
    if (!membership)
        return -1;
    if (!cgroup_of_membership(arena, membership, controller, cgroup))
        return fail(error, "no cgroup hierarchy has the %s controller; mount cgroup2, or %s on v1", controller,
                    controller);
    return 0;
}

int cgroup_of_process(struct arena *arena, const char *root, pid_t pid, struct cgroup *cgroup, struct error *error)
{
    return find_in_hierarchy(arena, root, pid, "perf_event", cgroup, error);
}

int cgroup_of_self(struct arena *arena, struct cgroup *cgroup, struct error *error)
{
    return cgroup_of_process(arena, NULL, 0, cgroup, error) ?: cgroup_locate(arena, NULL, cgroup, error);
}

bool cgroups_have_perf_event(void)
{
    SCOPED_ARENA(scratch);

    return cgroup_of_self(&scratch, &(struct cgroup){0}, &(struct error){0}) == 0;
}

int cgroup_of_container(struct arena *arena, const char *root, pid_t pid, struct cgroup *cgroup, struct error *error)
{
    return cgroup_of_container_for(arena, root, pid, "perf_event", cgroup, error);
}

int cgroup_of_container_for(struct arena *arena, const char *root, pid_t pid, const char *controller,
                            struct cgroup *cgroup, struct error *error)
{
    struct cgroup own;

    if (find_in_hierarchy(arena, root, pid, controller, cgroup, error) < 0 ||
        find_in_hierarchy(arena, root, 0, controller, &own, error) < 0)
        return -1;
    if (same(cgroup->path, "/"))
        return fail(error, "the container is in the root cgroup, whose counts are the whole machine's; "
                           "give it a cgroup of its own");
    if (cgroup_path_within(cgroup->path, "/.."))
        return fail(error, "the container's cgroup lies outside the hook's cgroup namespace, and no mount shows it; "
                           "mount the host's /sys/fs/cgroup there, or use the host's cgroup namespace");
    if (cgroup_path_within(own.path, cgroup->path))
        return fail(error,
                    "the container's cgroup %s is shared with the hook, so its counts would include other "
                    "processes; give it a cgroup of its own",
                    cgroup->path);
    return cgroup_locate(arena, root, cgroup, error);
}

void cgroup_climb_to_container(struct arena *arena, struct cgroup *cgroup, const char *id)
{
    enum { SHORTEST_UNIQUE_ID = 32 };
    const char *named = strlen(id) >= SHORTEST_UNIQUE_ID ? strstr(cgroup->path, id) : NULL;
    const char *below = named ? strchr(named, '/') : NULL;
    struct cgroup top = *cgroup;
    struct error error;

    /* crun runs the container in a child called "container". conmon may be in a sibling, so stop at that child. */
    if (below && cgroup_path_within(below, "/container"))
        below = strchr(below + 1, '/');
    if (!below)
        return;
    top.path = arena_strndup(arena, cgroup->path, (size_t)(below - cgroup->path));
    top.membership = NULL;
    if (cgroup_locate(arena, NULL, &top, &error) == 0)
        *cgroup = top;
}

int cgroup_open(const struct cgroup *cgroup, struct error *error)
{
    SCOPED_FD fd = dir_open(AT_FDCWD, cgroup->directory);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return fail_errno(error, "%s", cgroup->directory);
    if (status.st_ino != cgroup->id)
        return fail(error, "the cgroup %s is gone", cgroup->path);
    return fd_take(&fd);
}

/* v1 has no cgroup.events, so it is walked. Each level holds an fd, and a keeper has few to spare. */
static bool is_populated(int fd, int version, int levels)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD file = openat(fd, version == 2 ? "cgroup.events" : "cgroup.procs", O_RDONLY | O_CLOEXEC);
    char start[64] = "";

    if (file < 0 || read(file, start, sizeof start - 1) < 0)
        return false;
    if (version == 2)
        return strstr(start, "populated 1");
    if (*start)
        return true;
    fd_close(&file);

    strings children = levels ? dir_list_directories(&scratch, fd, ".") : (strings){0};
    each (name, children) {
        SCOPED_FD child = dir_open(fd, *name);

        if (child >= 0 && is_populated(child, version, levels - 1))
            return true;
    }
    return false;
}

bool cgroup_is_populated(int fd, int version)
{
    return is_populated(fd, version, 12);
}

/* A missing directory proves nothing inside a container, which has no cgroup mount or sees only its own subtree. */
static bool is_known_to_be_gone(const struct cgroup *cgroup)
{
    struct ancestor nearest;

    if (!nearest_ancestor(cgroup->directory, &nearest) || !nearest.levels_up)
        return false;
    if (nearest.file_system != CGROUP2_SUPER_MAGIC && nearest.file_system != CGROUP_SUPER_MAGIC)
        return false;
    return !nearest.is_mount_root || nearest.inode == ROOT_CGROUP_ID;
}

bool cgroup_is_empty(const struct cgroup *cgroup)
{
    SCOPED_FD fd = dir_open(AT_FDCWD, cgroup->directory);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return is_known_to_be_gone(cgroup);
    if (status.st_ino != cgroup->id)
        return true;
    return !cgroup_is_populated(fd, cgroup->version);
}

const char *cgroup_container_id(struct arena *arena, const char *path)
{
    enum { ID_LENGTH = 64 };
    static const char *const engines[] = {"libpod-payload-", "libpod-",  "crio-", "cri-containerd-", "containerd-",
                                          "docker-",         "nerdctl-", "runc-", "crun-",           "lxc.payload."};
    const char *name = strrchr(path, '/') + 1;
    size_t length = strlen(name) - (ends_with(name, ".scope") ? strlen(".scope") : 0);
    const char *id = name + excess(length, ID_LENGTH);

    /* ID, ENGINE-ID, or SLICE:ENGINE:ID, which a runtime on cgroupfs makes of a path that was meant for systemd. */
    bool ends_in_id = strspn(id, "0123456789abcdef") == ID_LENGTH && (id == name || strchr("-:_", id[-1]));
    if (ends_in_id && !strstr(name, "conmon"))
        return arena_strndup(arena, id, ID_LENGTH);
    for (size_t i = 0; i < LENGTH(engines); i++)
        if (starts_with(name, engines[i]))
            return arena_strndup(arena, name + strlen(engines[i]), excess(length, strlen(engines[i])));
    return arena_strndup(arena, name, length);
}

unsigned cgroup_level(const struct cgroup *cgroup)
{
    unsigned level = 0;

    for (const char *c = cgroup->path; *c; c++)
        level += c[0] == '/' && c[1];
    return level;
}

pid_list cgroup_processes(struct arena *arena, const struct cgroup *cgroup)
{
    enum { MOST_WHOLE_LINES = 256 }; /* sys_read may cut a later one */
    strings lines = split(arena, sys_read(arena, NULL, "%s/cgroup.procs", cgroup->directory), "\n");
    pid_list pids = {0};

    for (size_t i = 0; i < MIN(lines.count, MOST_WHOLE_LINES); i++)
        *PUSH(arena, &pids) = (pid_t)strtol(lines.items[i], NULL, 10);
    return pids;
}

static void walk(struct arena *arena, int fd, const char *path, strings *paths)
{
    SCOPED_ARENA(scratch);
    strings children = dir_list_directories(&scratch, fd, ".");

    *PUSH(arena, paths) = path;
    SORT(children, compare_strings);
    each (name, children) {
        SCOPED_FD child = dir_open(fd, *name);

        if (child >= 0)
            walk(arena, child, arena_printf(arena, "%s/%s", same(path, "/") ? "" : path, *name), paths);
    }
}

strings cgroup_walk(struct arena *arena, const struct cgroup *top)
{
    SCOPED_FD fd = dir_open(AT_FDCWD, top->directory);
    strings paths = {0};

    if (fd >= 0)
        walk(arena, fd, top->path, &paths);
    return paths;
}
