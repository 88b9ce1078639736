/* --by: the sums of the runs that have a pod, a workload, a revision, a namespace or an image in common. */
#pragma once

#include "analysis/sum.h"
#include "base/hash_map.h"

#define GROUP_KEYS "pod, workload, revision, namespace, image"

struct grouping {
    const char *by; /* one of GROUP_KEYS. Runs that lack it form a group "(no BY)". */
    /* NULL for whole sums. For `ls --by`, the only events and metrics to sum; see sum_new_shared. */
    const char *const *only;
    bool with_setup;   /* unless this is true, the runtime's set-up is subtracted from each run that knows it */
    bool keeps_shapes; /* a group gets a sum for each sum_shape, so that the sums can be added up further */
    bool adds_peaks;   /* see sum_set_adds_peaks */
};

struct group {
    struct container key; /* what its runs have in common; `name` is the group's title */
    size_t index;         /* in `all` */
    struct sum *sum;      /* NULL until a run is added */
    bool excludes_setup;  /* of at least one run */
};

/* Start with GROUPS. */
struct groups {
    struct grouping request;
    struct interner interner;
    struct hash_map by_key;
    LIST(struct group *) all; /* in the order of their first runs */
};

#define GROUPS(grouping, in) ((struct groups){grouping, {.arena = (in)}, .by_key = HASH_MAP(in)})

bool is_group_key(const char *by);
/* The group of a run, or of a sum from group_result. It is created if need be. */
struct group *groups_find(struct groups *groups, const struct report *report);
/* Adds the run or sum to its group, and keeps no pointer into it. `enclosure` is as for sum_add_enclosed. */
void group_add(struct groups *groups, struct group *group, const struct report *report, enum enclosure enclosure);
/* The group's sum, named after the group. */
struct report group_result(const struct group *group);
