/*
 * Finds a process's cgroup and its directory, by default in the hierarchy that has the perf_event controller. A pid of
 * 0 means this process. `root` holds a copy of another machine's /sys and /proc, or is NULL for this machine.
 */
#pragma once

#include "base/error.h"
#include "base/process.h"

#include <sys/types.h>

enum { ROOT_CGROUP_ID = 1 };

struct cgroup {
    const char *path;       /* within the hierarchy */
    const char *directory;  /* in this process's file system; NULL until the cgroup is located */
    int version;            /* 1 or 2 */
    uint64_t id;            /* the directory's inode number, which on v2 is the kernel's id */
    const char *controller; /* names the hierarchy on v1 */
    unsigned hierarchy;     /* the hierarchy's number in /proc/PID/cgroup; 0 for v2 */
    const char *membership; /* the text of /proc/PID/cgroup; NULL unless found through a process */
};

/* Reads /proc/PID/cgroup. In a private cgroup namespace, rewrites its paths to the form that cgroup_locate takes. */
const char *cgroup_membership(struct arena *arena, const char *root, pid_t pid, struct error *error);
/* Fills in all but `directory` and `id`, on v2 unless v1 has `controller`. False if neither version fits. */
bool cgroup_of_membership(struct arena *arena, const char *membership, const char *controller, struct cgroup *cgroup);

/* Fills in all but `directory` and `id`. Fails if the process is gone, or no hierarchy has perf_event. */
int cgroup_of_process(struct arena *arena, const char *root, pid_t pid, struct cgroup *cgroup, struct error *error);
/* Sets `directory` and `id` from the other members. Fails if the cgroup does not exist, or no mount shows it. */
int cgroup_locate(struct arena *arena, const char *root, struct cgroup *cgroup, struct error *error);
/* Calls cgroup_of_process and cgroup_locate for this process. */
int cgroup_of_self(struct arena *arena, struct cgroup *cgroup, struct error *error);
/* Whether cgroup_of_self succeeds. If not, events cannot be counted for any cgroup on this machine. */
bool cgroups_have_perf_event(void);
/* Locates the highest cgroup that a mount shows. In a container, that need not be the root cgroup. */
int cgroup_top(struct arena *arena, struct cgroup *top, struct error *error);

/*
 * Finds and locates the cgroup of a container's process. Also fails for the root cgroup, and for a cgroup that holds
 * the caller, since their counts would include other processes. `path` is set even in those two cases.
 */
int cgroup_of_container(struct arena *arena, const char *root, pid_t pid, struct cgroup *cgroup, struct error *error);
/* Like cgroup_of_container, in the hierarchy of `controller`, which is a name of cgroup v1. */
int cgroup_of_container_for(struct arena *arena, const char *root, pid_t pid, const char *controller,
                            struct cgroup *cgroup, struct error *error);
/* Moves `cgroup` up to the ancestor named after container `id`, if any: a container may move its processes down. */
void cgroup_climb_to_container(struct arena *arena, struct cgroup *cgroup, const char *id);

/* Opens a located cgroup's directory; the caller owns the fd. Fails if the cgroup was removed or replaced. */
int cgroup_open(const struct cgroup *cgroup, struct error *error);
/* Whether the cgroup with the directory `fd`, or a descendant, has a process. False if that cannot be read. */
bool cgroup_is_populated(int fd, int version);
/* Whether a located cgroup has no process, or is gone. False if this process cannot see the cgroup's mount. */
bool cgroup_is_empty(const struct cgroup *cgroup);
/* Lists at most 256 processes of a located cgroup, without those of its descendants. */
pid_list cgroup_processes(struct arena *arena, const struct cgroup *cgroup);
/* The paths of a located cgroup and its descendants, parents first; empty if it cannot be opened. */
strings cgroup_walk(struct arena *arena, const struct cgroup *top);

/* The container id in the last part of a cgroup's path; else that part without an engine's prefix and ".scope". */
const char *cgroup_container_id(struct arena *arena, const char *path);

/* The cgroup's depth in its hierarchy; 0 for the root. */
unsigned cgroup_level(const struct cgroup *cgroup);
/* Whether `path` is `ancestor` or lies below it. */
bool cgroup_path_within(const char *path, const char *ancestor);
