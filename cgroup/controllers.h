/* A container's cgroup for each controller that accounts for something. On cgroup v2 they are all the same one. */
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
    struct cgroup of[CONTROLLER_COUNT]; /* no directory where the container has no cgroup of its own */
};

/* From its cgroup for perf_event. If that was not found through a process, the others are taken to have its path. */
struct controllers controllers_find(struct arena *arena, const struct cgroup *counted);
/* How many hierarchies they may lie in on this machine. */
size_t controllers_hierarchy_count(void);
