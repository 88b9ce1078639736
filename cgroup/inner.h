/*
 * The cgroups inside a container, as systemd or a sandbox there makes them. The kernel adds most of their totals to the
 * container's. It does not add their throttling, nor on cgroup v1 their OOM kills, nor before Linux 6.11 and on v1
 * their refused forks; and it forgets those when the cgroup is removed.
 */
#pragma once

#include "cgroup/inner_totals.h"
#include "cgroup/limits.h"

/* What the walks so far have found. Start with all zero. */
struct inner_cgroups {
    struct arena arena;
    LIST(struct inner_cgroup) present; /* in the latest walk */
    struct inner_totals removed;       /* of those that have gone, as a walk last saw them */
    /* Of those that went while they still had tasks, so that their last totals are missing. */
    struct {
        bool any;
        double tightest_limit;
    } lost[LIMIT_KINDS];
    bool is_cut; /* a walk met too many cgroups, or too deep ones */
};

/* A directory fd for each kind of limit. It is -1 where the kind has no cgroup, or shares an earlier kind's. */
struct inner_roots {
    int directories[LIMIT_KINDS];
    unsigned kinds[LIMIT_KINDS]; /* a bit for each kind that is read through that directory */
    int versions[LIMIT_KINDS];
};

void inner_roots_open(const struct controllers *controllers, struct inner_roots *roots);
void inner_roots_close(struct inner_roots *roots);

/* Reads every cgroup below the roots. Returns whether any has come or gone since the last walk. */
bool inner_cgroups_walk(struct inner_cgroups *inner, const struct inner_roots *roots);
/* Of the present and the removed ones together. */
struct inner_totals inner_cgroups_totals(const struct inner_cgroups *inner);
void inner_cgroups_free(struct inner_cgroups *inner);
