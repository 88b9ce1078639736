/* Finds a container's cgroup for each controller whose totals are reported. On cgroup v2 they are all one cgroup. */
#pragma once

#include "cgroup/cgroup.h"

enum controller {
    CONTROLLER_CORE, /* v2 itself, which has CPU time and pressure with no controller */
    CONTROLLER_CPUACCT,
    CONTROLLER_CPU,
    CONTROLLER_MEMORY,
    CONTROLLER_IO,
    CONTROLLER_PIDS,
    CONTROLLER_COUNT,
};

struct controllers {
    struct cgroup of[CONTROLLER_COUNT]; /* `directory` is NULL if the container has no cgroup of its own there */
};

/* Starts from `counted`, the located perf_event cgroup. Without its `membership`, assumes one path everywhere. */
struct controllers controllers_find(struct arena *arena, const struct cgroup *counted);
/* The most hierarchies that a container's cgroups can lie in on this machine. */
size_t controllers_hierarchy_count(void);
