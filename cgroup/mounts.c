/*
 * Finds the mount that shows a cgroup. In a private cgroup namespace, /proc/PID/cgroup gives paths from the namespace's
 * root. If a mount shows cgroups above that root, the paths are rewritten to start at the top of that mount.
 */
#include "base/file.h"
#include "cgroup/cgroup.h"

#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

struct mount {
    const char *subtree, *point, *type, *options;
};
typedef LIST(struct mount) mount_list;

/* In a private cgroup namespace, a mount that was made outside it shows a cgroup above the namespace's root. */
struct outer_mount {
    const char *point; /* NULL if there is none */
    unsigned levels_up;
};

/* The kernel writes a space, tab, newline or backslash as three octal digits. */
static char *unescape(char *field)
{
    char *to = field;

    for (const char *from = field; from && *from; to++) {
        bool escaped = from[0] == '\\' && strspn(from + 1, "01234567") >= 3;

        *to = (char)(escaped ? (from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0') : *from);
        from += escaped ? 4 : 1;
    }
    if (to)
        *to = '\0';
    return field;
}

static char *next_field(char **line)
{
    return strsep(line, " \n");
}

/* Only mountinfo says which subtree a mount shows; a line of /proc/mounts is taken to show it all. */
static bool parse_mount(char *line, bool is_mountinfo, struct mount *mount)
{
    for (int skipped = 0; skipped < (is_mountinfo ? 3 : 1); skipped++)
        next_field(&line);
    mount->subtree = is_mountinfo ? unescape(next_field(&line)) : "/";
    mount->point = unescape(next_field(&line));
    while (is_mountinfo && line && !same(next_field(&line), "-"))
        continue;
    mount->type = next_field(&line);
    if (is_mountinfo)
        next_field(&line);
    mount->options = next_field(&line);
    return mount->subtree && mount->point && mount->options;
}

static bool is_of_hierarchy(struct arena *arena, const struct mount *mount, const struct cgroup *cgroup)
{
    if (cgroup->version == 2)
        return same(mount->type, "cgroup2");
    return same(mount->type, "cgroup") && strings_contain(split(arena, mount->options, ","), cgroup->controller);
}

/* Checks the directory, which a later mount may cover, and sets the id. Another machine's files are not checked. */
static bool is_reachable(const char *root, struct cgroup *cgroup)
{
    struct statfs filesystem;
    struct stat status;

    if (root)
        return true;
    if (stat(cgroup->directory, &status) < 0 || statfs(cgroup->directory, &filesystem) < 0)
        return false;
    cgroup->id = status.st_ino;
    return filesystem.f_type == (cgroup->version == 2 ? CGROUP2_SUPER_MAGIC : CGROUP_SUPER_MAGIC);
}

static bool is_in_first_cgroup_namespace(void)
{
    char link[64] = "";

    return readlink("/proc/self/ns/cgroup", link, sizeof link - 1) > 0 && same(link, "cgroup:[4026531835]");
}

/* Tries the usual mount points first, since reading mountinfo would take a twentieth of a prestart. */
static bool is_under_usual_mount(struct arena *arena, struct cgroup *cgroup)
{
    static const char *const tops[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};

    if (cgroup->version != 2)
        return false;
    for (size_t i = 0; i < LENGTH(tops); i++) {
        struct cgroup top = {.directory = tops[i], .version = 2};

        if (is_reachable(NULL, &top) && top.id == ROOT_CGROUP_ID) {
            cgroup->directory = arena_printf(arena, "%s%s", tops[i], same(cgroup->path, "/") ? "" : cgroup->path);
            return is_reachable(NULL, cgroup);
        }
    }
    return false;
}

/* Whether the cgroup can be reached through this mount. Sets its directory and id. */
static bool serves(struct arena *arena, const char *root, const struct mount *mount, struct cgroup *cgroup)
{
    if (!cgroup_path_within(cgroup->path, mount->subtree))
        return false;

    const char *below = cgroup->path + (same(mount->subtree, "/") ? 0 : strlen(mount->subtree));
    cgroup->directory = arena_printf(arena, "%s%s%s", root ?: "", mount->point, strcmp(below, "/") ? below : "");
    return is_reachable(root, cgroup);
}

static void drop_covered(mount_list *mounts, const char *point)
{
    size_t kept = 0;

    each (mount, *mounts)
        if (!same(mount->point, point))
            mounts->items[kept++] = *mount;
    mounts->count = kept;
}

/*
 * Lists the mounts of `hierarchy`. Unless `wanted` is NULL, stops and returns 1 at the first mount that shows it:
 * cgroups are mounted early, and a busy node has thousands of later mounts.
 */
static int read_mounts(struct arena *arena, const char *root, const struct cgroup *hierarchy, struct cgroup *wanted,
                       mount_list *mounts, struct error *error)
{
    FILE *table = fopen(arena_printf(arena, "%s/proc/self/mountinfo", root ?: ""), "re");
    bool is_mountinfo = table, is_served = false;
    char *line = NULL;
    size_t capacity = 0;

    if (!table && !(table = fopen(arena_printf(arena, "%s/proc/mounts", root ?: ""), "re")))
        return fail_errno(error, "%s/proc/mounts", root ?: "");
    while (!is_served && getline(&line, &capacity, table) > 0) {
        struct mount mount;

        if (!strstr(line, " cgroup") || !parse_mount(arena_strdup(arena, line), is_mountinfo, &mount))
            continue;
        drop_covered(mounts, mount.point);
        if (!is_of_hierarchy(arena, &mount, hierarchy))
            continue;
        *PUSH(arena, mounts) = mount;
        is_served = wanted && serves(arena, root, &mount, wanted);
    }
    free(line);
    fclose(table);
    return is_served;
}

/* Counts the "/.." at the start of `path`, and points `rest` at what follows them. */
static unsigned cgroup_levels_up(const char *path, const char **rest)
{
    unsigned levels = 0;

    for (*rest = path; cgroup_path_within(*rest, "/.."); *rest += strlen("/.."))
        levels++;
    return levels;
}

static struct outer_mount find_outer(mount_list mounts, int version)
{
    struct outer_mount best = {0};

    each (mount, mounts) {
        struct cgroup top = {.directory = mount->point, .version = version};
        const char *rest;
        unsigned levels_up = cgroup_levels_up(mount->subtree, &rest);

        if (levels_up > best.levels_up && !*rest && is_reachable(NULL, &top))
            best = (struct outer_mount){mount->point, levels_up};
    }
    return best;
}

/* If there is an outer mount, lists only that mount, because cgroup_membership's paths start at its top. */
static int list_mounts(struct arena *arena, const struct cgroup *hierarchy, mount_list *mounts, struct error *error)
{
    if (read_mounts(arena, NULL, hierarchy, NULL, mounts, error) < 0)
        return -1;

    struct outer_mount outer = find_outer(*mounts, hierarchy->version);
    if (outer.point) {
        mounts->items[0] = (struct mount){.subtree = "/", .point = outer.point};
        mounts->count = 1;
    }
    return 0;
}

int cgroup_locate(struct arena *arena, const char *root, struct cgroup *cgroup, struct error *error)
{
    bool is_in_namespace = !root && !is_in_first_cgroup_namespace();
    mount_list mounts = {0};

    if (!root && !is_in_namespace && is_under_usual_mount(arena, cgroup))
        return 0;

    int found = is_in_namespace ? list_mounts(arena, cgroup, &mounts, error)
                                : read_mounts(arena, root, cgroup, cgroup, &mounts, error);
    if (found)
        return MIN(found, 0);
    each (mount, mounts)
        if (is_in_namespace && !cgroup_path_within(cgroup->path, "/..") && serves(arena, NULL, mount, cgroup))
            return 0;

    cgroup->directory = NULL;
    each (mount, mounts)
        if (cgroup_path_within(cgroup->path, mount->subtree))
            return fail(error, "there is no cgroup %s", cgroup->path);
    return fail(error, "no mount of %s shows the cgroup %s; mount it under /sys/fs/cgroup",
                cgroup->version == 2 ? "cgroup2" : arena_printf(arena, "the %s controller", cgroup->controller),
                cgroup->path);
}

int cgroup_top(struct arena *arena, struct cgroup *top, struct error *error)
{
    mount_list mounts = {0};
    const char *highest = NULL;

    if (cgroup_of_process(arena, NULL, 0, top, error) < 0 || list_mounts(arena, top, &mounts, error) < 0)
        return -1;
    each (mount, mounts) {
        bool is_higher = !highest || strlen(mount->subtree) < strlen(highest);

        top->path = mount->subtree;
        if (is_higher && !cgroup_path_within(top->path, "/..") && serves(arena, NULL, mount, top))
            highest = mount->subtree;
    }
    top->path = highest ?: "/";
    top->membership = NULL; /* it described this process's cgroup */
    return cgroup_locate(arena, NULL, top, error);
}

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

/* Searches for the process's cgroup, trying every directory at each level that the namespace hides. */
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
    mount_list mounts = {0};
    read_mounts(arena, NULL, &hierarchy, NULL, &mounts, &(struct error){0});

    struct outer_mount mount = find_outer(mounts, hierarchy.version);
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
