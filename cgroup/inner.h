/*
 * Reads the cgroups that systemd or a sandbox creates inside a container. The kernel adds most of their totals to the
 * container's. It leaves out their throttling, their OOM kills on cgroup v1, and their refused forks on v1 and before
 * Linux 6.11. It forgets those totals when the cgroup is removed.
 */
#pragma once

#include "cgroup/inner_totals.h"
#include "cgroup/limits.h"

/* What the walks so far have found. Start with all zero, and release with inner_cgroups_free. */
struct inner_cgroups {
    struct arena arena;
    LIST(struct inner_cgroup) present; /* in the latest walk */
    struct inner_totals removed;       /* the sum over removed cgroups, as a walk last saw each */
    /* The cgroups that were removed before a walk saw them finish, so that their final totals are missing. */
    struct {
        bool any;
        double tightest_limit;
    } lost[LIMIT_KINDS];
    bool is_truncated; /* a walk met too many cgroups, or nested too deeply */
};

/* The container's directory fd for each kind of limit; -1 if it has no such cgroup, or an earlier kind has it. */
struct inner_roots {
    int directories[LIMIT_KINDS];
    unsigned kinds[LIMIT_KINDS]; /* a bit for each kind that is read through that directory */
    int versions[LIMIT_KINDS];
};

void inner_roots_open(const struct controllers *controllers, struct inner_roots *roots);
void inner_roots_close(struct inner_roots *roots);

/* Reads all cgroups below the roots, and returns whether any came or went. A truncated walk is discarded. */
bool inner_cgroups_walk(struct inner_cgroups *inner, const struct inner_roots *roots);
/* The sum over present and removed cgroups. */
struct inner_totals inner_cgroups_totals(const struct inner_cgroups *inner);
void inner_cgroups_free(struct inner_cgroups *inner);
