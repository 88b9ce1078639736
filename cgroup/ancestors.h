/* Finds and reads the limits on the cgroups above a container's cgroup. */
#pragma once

#include "cgroup/limits.h"

/* One limit of one ancestor. */
struct ancestor_limit {
    enum limit_kind kind;
    struct cgroup cgroup;
    unsigned levels_up;        /* 1 for the parent */
    bool is_containers_own;    /* the engine made it for this container, and crun runs the container in a child */
    struct limit limit;        /* as last read */
    uint64_t first_hits, hits; /* from limit_hits: when the ancestor was found, and as last read */
    bool is_current;           /* the latest reading succeeded */
    struct cgroup_files *held; /* its open files; NULL if each reading opens them */
};
typedef LIST(struct ancestor_limit) ancestor_list;

/*
 * Lists and reads the ancestors' limits, by kind and then nearest first. Leaves out memory and pids limits above a
 * Kubernetes pod, which are only the node's size. With `holds_files`, their files stay open until ancestors_close.
 */
ancestor_list ancestors_find(struct arena *arena, const struct controllers *controllers, bool holds_files);
/* Reads each limit and its hits again, since a pod may be resized. A removed ancestor keeps its last values. */
void ancestors_read(ancestor_list ancestors);
/* Whether any of the limits is a CPU limit. */
bool ancestors_limit_cpu(ancestor_list ancestors);
void ancestors_close(ancestor_list ancestors);
