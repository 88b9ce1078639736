/* Combines a container's totals and limits with those of the cgroups above it and inside it. It reads no files. */
#pragma once

#include "cgroup/ancestors.h"
#include "cgroup/inner.h"
#include "cgroup/totals.h"
#include "model/limits.h"

#define INNER_CGROUP_REMOVED_REASON "a cgroup inside the container was removed before its last totals could be read"

struct tree {
    ancestor_list ancestors;
    struct inner_cgroups inner;
    bool throttling_covers_ancestors; /* see totals_cover_ancestors */
    unsigned cpus;                    /* of the machine */
};

/*
 * Adds the ancestors and inner cgroups to the reading's cpu_throttled, oom_kills, pids_refused and pids_peak, and
 * updates `limits`. A limit that is unknown in the reading keeps its value.
 */
void tree_complete(const struct tree *tree, struct cgroup_totals *reading, struct limits *limits);
