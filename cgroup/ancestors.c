#include "cgroup/ancestors.h"

#include "base/file.h"

#include <sys/stat.h>

static bool move_to_parent(struct arena *arena, struct cgroup *cgroup)
{
    size_t name_length = cgroup->directory ? strlen(strrchr(cgroup->path, '/')) : 0;
    struct stat status;

    if (name_length < 2 || name_length >= strlen(cgroup->directory))
        return false;
    cgroup->directory = arena_strndup(arena, cgroup->directory, strlen(cgroup->directory) - name_length);
    cgroup->path = arena_strndup(arena, cgroup->path, MAX(strlen(cgroup->path) - name_length, 1));
    if (stat(cgroup->directory, &status) < 0)
        return false;
    cgroup->id = status.st_ino;
    return true;
}

/* The kubelet's cgroup for all pods, or for all of one class of service, by its name under cgroupfs or systemd. */
static bool holds_all_pods(const char *path)
{
    static const char *const names[] = {"kubepods",       "burstable",       "besteffort",
                                        "kubepods.slice", "burstable.slice", "besteffort.slice"};

    for (size_t i = 0; strstr(path, "kubepods") && i < LENGTH(names); i++)
        if (ends_with(path, names[i]))
            return true;
    return false;
}

static void open_files(const struct ancestor_limit *ancestor, unsigned wanted, struct cgroup_files *files)
{
    SCOPED_FD directory = cgroup_open(&ancestor->cgroup, &(struct error){0});

    cgroup_files_open_at(directory, ancestor->cgroup.version, wanted, files);
}

/* Leaves out pids.events: only pids.events.local counts the forks that this ancestor's own limit refused. */
static unsigned files_of(const struct ancestor_limit *ancestor)
{
    return (limit_files(ancestor->kind) | limit_types[ancestor->kind].hit_files) & ~FILE_BIT(PIDS_EVENTS);
}

static void read_ancestor(struct ancestor_limit *ancestor)
{
    struct cgroup_files opened;
    const struct cgroup_files *files = ancestor->held ?: &opened;
    uint64_t hits;

    if (!ancestor->held)
        open_files(ancestor, files_of(ancestor), &opened);
    ancestor->is_current = limit_hits(files, ancestor->kind, &hits);
    if (ancestor->is_current)
        ancestor->hits = MAX(ancestor->hits, hits);

    const struct limit limit = limit_read(files, ancestor->kind);
    if (limit.is_known)
        ancestor->limit = limit;
    if (!ancestor->held)
        cgroup_files_close(&opened);
}

static void add_limited(struct arena *arena, struct cgroup cgroup, enum limit_kind kind, ancestor_list *ancestors)
{
    SCOPED_ARENA(scratch);
    bool is_crun_subgroup = cgroup.directory && ends_with(cgroup.path, "/container");

    for (unsigned levels_up = 1; move_to_parent(&scratch, &cgroup); levels_up++) {
        struct ancestor_limit ancestor = {kind, cgroup, levels_up,
                                          .is_containers_own = is_crun_subgroup && levels_up == 1};

        if (kind != LIMIT_CPU && holds_all_pods(cgroup.path))
            return;

        CLEANUP(cgroup_files_close) struct cgroup_files files;
        open_files(&ancestor, limit_files(kind), &files);
        if (limit_read(&files, kind).value <= 0)
            continue;
        ancestor.cgroup.path = "";
        ancestor.cgroup.directory = arena_strdup(arena, cgroup.directory);
        *PUSH(arena, ancestors) = ancestor;
    }
}

ancestor_list ancestors_find(struct arena *arena, const struct controllers *controllers, bool holds_files)
{
    ancestor_list ancestors = {0};

    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
        add_limited(arena, controllers->of[limit_types[kind].controller], kind, &ancestors);
    each (ancestor, ancestors) {
        if (holds_files)
            open_files(ancestor, files_of(ancestor), ancestor->held = NEW(arena, struct cgroup_files, 1));
        read_ancestor(ancestor);
        ancestor->first_hits = ancestor->hits;
    }
    return ancestors;
}

void ancestors_read(ancestor_list ancestors)
{
    each (ancestor, ancestors)
        read_ancestor(ancestor);
}

bool ancestors_limit_cpu(ancestor_list ancestors)
{
    each (ancestor, ancestors)
        if (ancestor->kind == LIMIT_CPU)
            return true;
    return false;
}

void ancestors_close(ancestor_list ancestors)
{
    each (ancestor, ancestors)
        if (ancestor->held)
            cgroup_files_close(ancestor->held);
}
