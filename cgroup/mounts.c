/* Where a cgroup is mounted. */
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

static bool shows(struct arena *arena, const struct mount *mount, const struct cgroup *cgroup)
{
    bool right_kind = cgroup->version == 2 ? same(mount->type, "cgroup2")
                                           : same(mount->type, "cgroup") &&
                                                 strings_contain(split(arena, mount->options, ","), cgroup->controller);

    return right_kind && cgroup_path_within(cgroup->path, mount->subtree);
}

/* A later mount may cover this one. Another machine's files are taken on trust. */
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

/* Reading the table of mounts would take a twentieth of a prestart. */
static bool is_at_usual_place(struct arena *arena, struct cgroup *cgroup)
{
    static const char *const tops[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};

    if (cgroup->version != 2 || !is_in_first_cgroup_namespace())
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

static int look_in_mounts(struct arena *arena, const char *root, struct cgroup *cgroup, struct error *error)
{
    FILE *table = fopen(arena_printf(arena, "%s/proc/self/mountinfo", root ?: ""), "re");
    bool is_mountinfo = table, mounted = false, found = false;
    char *line = NULL;
    size_t capacity = 0;

    if (!table && !(table = fopen(arena_printf(arena, "%s/proc/mounts", root ?: ""), "re")))
        return fail_errno(error, "%s/proc/mounts", root ?: "");
    /* Cgroups are mounted early, and a busy node has thousands of mounts after them: stop at the first that serves. */
    while (!found && getline(&line, &capacity, table) > 0) {
        struct mount mount;

        if (!strstr(line, " cgroup") || !parse_mount(line, is_mountinfo, &mount) || !shows(arena, &mount, cgroup))
            continue;
        const char *below = cgroup->path + (same(mount.subtree, "/") ? 0 : strlen(mount.subtree));
        cgroup->directory = arena_printf(arena, "%s%s%s", root ?: "", mount.point, same(below, "/") ? "" : below);
        mounted = true;
        found = is_reachable(root, cgroup);
    }
    free(line);
    fclose(table);
    if (found)
        return 0;
    cgroup->directory = NULL;
    if (mounted)
        return fail(error, "there is no cgroup %s", cgroup->path);
    return fail(error, "no mount of %s shows the cgroup %s; mount it under /sys/fs/cgroup",
                cgroup->version == 2 ? "cgroup2" : arena_printf(arena, "the %s controller", cgroup->controller),
                cgroup->path);
}

int cgroup_locate(struct arena *arena, const char *root, struct cgroup *cgroup, struct error *error)
{
    return !root && is_at_usual_place(arena, cgroup) ? 0 : look_in_mounts(arena, root, cgroup, error);
}
