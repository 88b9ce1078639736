/* The limits on a container's CPU time, memory and processes. */
#pragma once

#include "base/resource.h"
#include "cgroup/files.h"

struct limits_above {
    struct limits limits;       /* the tightest among the ancestors of its cgroups */
    struct controllers holders; /* the ancestors that have the CPU and the memory limit; no directory where none has */
};

struct limits_above limits_find_above(struct arena *arena, const struct controllers *controllers);

/* The container's own, which may change while it runs. Each is unknown once its cgroup has gone, and 0 for no limit. */
struct own_limits {
    struct own_limit {
        bool is_known;
        double value;
    } cpus, memory_bytes, pids;
};

struct own_limits own_limits_read(const struct cgroup_files *files);
/* Reads the holders' limits again, since a pod may be resized. */
void limits_above_refresh(struct limits_above *above, const struct cgroup_files *holders_files);
/* Takes the tighter of each pair, and leaves alone what is unknown. */
void limits_update(struct limits *limits, struct limits above, struct own_limits own);
