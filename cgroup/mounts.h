/* The mounts of one cgroup hierarchy, for this folder's own use. */
#pragma once

#include "cgroup/cgroup.h"

/* In a private cgroup namespace, a mount that was made outside it shows a cgroup above the namespace's root. */
struct outer_mount {
    const char *point; /* NULL if there is none */
    unsigned levels_up;
};

bool is_in_first_cgroup_namespace(void);
/* Of the cgroup's hierarchy, the one that shows the most. */
struct outer_mount outer_mount_find(struct arena *arena, const struct cgroup *cgroup);
/* How often a path begins with "/..". `rest` is what follows. */
unsigned cgroup_levels_up(const char *path, const char **rest);
