/* The limits on the cgroups above a container's. */
#pragma once

#include "cgroup/limits.h"

/* One limit of one ancestor. */
struct ancestor_limit {
    enum limit_kind kind;
    struct cgroup cgroup;
    unsigned levels_up;
    bool is_containers_own;    /* crun runs the container in a child of the cgroup that the engine has made for it */
    struct limit limit;        /* as last read */
    uint64_t first_hits, hits; /* see limit_hits: when the ancestor was found, and as last read */
    bool is_current;           /* the latest reading succeeded */
    struct cgroup_files *held; /* or NULL, and each reading opens them */
};
typedef LIST(struct ancestor_limit) ancestor_list;

/*
 * The ancestors that have a limit now, nearest first. In Kubernetes, memory and pids limits above the pod are left out:
 * those are the size of the node. With `holds_files` their files stay open until ancestors_close.
 */
ancestor_list ancestors_find(struct arena *arena, const struct controllers *controllers, bool holds_files);
/* Reads each limit again, since a pod may be resized, and its hits. One that has gone keeps its last values. */
void ancestors_read(ancestor_list ancestors);
bool ancestors_limit_cpu(ancestor_list ancestors);
void ancestors_close(ancestor_list ancestors);
