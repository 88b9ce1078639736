/* A container's totals and limits, from its own cgroups and those above and inside them. It reads nothing itself. */
#pragma once

#include "cgroup/ancestors.h"
#include "cgroup/inner.h"
#include "cgroup/totals.h"
#include "model/limits.h"

#define LOST_INSIDE "a cgroup inside the container was removed before its last totals could be read"

struct tree {
    ancestor_list ancestors;
    struct inner_cgroups inner;
    bool throttling_covers_ancestors; /* see totals_cover_ancestors */
    unsigned cpus;                    /* of the machine */
};

/*
 * Completes the reading's cpu_throttled, oom_kills, pids_refused and pids_peak, and brings `limits` up to date. A limit
 * that the reading does not know stays as it is.
 */
void tree_complete(const struct tree *tree, struct cgroup_totals *reading, struct limits *limits);
