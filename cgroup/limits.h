/* The limits on a container's CPU time, memory and processes. */
#pragma once

#include "base/resource.h"
#include "cgroup/files.h"

struct limits_above {
    struct limits limits;      /* the tightest among the ancestors of its cgroups */
    struct cgroup cpu_limiter; /* the ancestor that has that CPU limit; no directory if none has */
};

struct limits_above limits_find_above(struct arena *arena, const struct controllers *controllers);
/* With the container's own, which may change while it runs. They are not known once its cgroups have gone. */
struct limits limits_read(const struct cgroup_files *files, struct limits above);
