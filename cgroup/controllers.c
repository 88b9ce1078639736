#include "cgroup/controllers.h"

#include "base/file.h"

/* "(core)" matches no v1 hierarchy, and so selects v2. */
static const char *const v1_names[CONTROLLER_COUNT] = {"(core)", "cpuacct", "cpu", "memory", "blkio", "pids"};

static const char *own_membership(struct arena *arena)
{
    return cgroup_membership(arena, NULL, 0, &(struct error){0}) ?: "";
}

static bool holds_only_members(const struct cgroup *cgroup, const struct cgroup *counted)
{
    SCOPED_ARENA(scratch);
    pid_list there = cgroup_processes(&scratch, cgroup), members = cgroup_processes(&scratch, counted);

    each (pid, there) {
        bool is_member = false;

        each (member, members)
            is_member |= *member == *pid;
        if (!is_member)
            return false;
    }
    return true;
}

/* Where a runtime does not use a hierarchy, the container stays in the cgroup of whatever started it. */
static bool is_containers_own(struct arena *arena, struct cgroup *cgroup, const struct cgroup *counted)
{
    bool has_same_name = same(basename(cgroup->path), basename(counted->path));

    if ((!has_same_name && same(cgroup->path, "/")) || cgroup_locate(arena, NULL, cgroup, &(struct error){0}) < 0)
        return false;
    return has_same_name || holds_only_members(cgroup, counted);
}

static struct cgroup find_one(struct arena *arena, const struct cgroup *counted, const char *membership,
                              enum controller controller, const struct cgroup *core)
{
    struct cgroup cgroup;

    if (!cgroup_of_membership(arena, membership, v1_names[controller], &cgroup))
        return (struct cgroup){0};
    if (cgroup.version == 2 && counted->version == 2)
        return *counted;
    if (cgroup.version == 2 && controller != CONTROLLER_CORE)
        return *core;
    if (!counted->membership)
        cgroup.path = counted->path;
    if (!is_containers_own(arena, &cgroup, counted))
        cgroup.directory = NULL;
    return cgroup;
}

struct controllers controllers_find(struct arena *arena, const struct cgroup *counted)
{
    const char *membership = counted->membership ?: own_membership(arena);
    struct controllers found = {0};

    for (enum controller controller = 0; controller < CONTROLLER_COUNT; controller++) {
        bool is_redundant = controller == CONTROLLER_CPUACCT && found.of[CONTROLLER_CORE].directory;

        if (!is_redundant)
            found.of[controller] = find_one(arena, counted, membership, controller, &found.of[CONTROLLER_CORE]);
    }
    return found;
}

size_t controllers_hierarchy_count(void)
{
    SCOPED_ARENA(scratch);
    const char *membership = own_membership(&scratch);
    struct cgroup cgroup;
    size_t count = 1;

    for (enum controller controller = CONTROLLER_CPU; controller < CONTROLLER_COUNT; controller++)
        count += cgroup_of_membership(&scratch, membership, v1_names[controller], &cgroup) && cgroup.version == 1;
    return count;
}
