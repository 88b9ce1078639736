/* Finding a cgroup, as a rule in the hierarchy that has perf_event. `root` is the replaceable root, or NULL. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

enum { ROOT_CGROUP_ID = 1 };

struct cgroup {
    const char *path;       /* within the hierarchy */
    const char *directory;  /* where that is mounted here */
    int version;            /* 1 or 2 */
    uint64_t id;            /* the directory's inode number, which on v2 is the kernel's id */
    const char *controller; /* by which a v1 hierarchy is known */
    unsigned hierarchy;     /* the kernel's number for it; 0 for v2 */
    const char *membership; /* all of /proc/PID/cgroup, if it was found through a process */
};

/* The text of /proc/PID/cgroup, with paths that cgroup_locate takes; or NULL. A pid of 0 is this process. */
const char *cgroup_membership(struct arena *arena, const char *root, pid_t pid, struct error *error);
/* Fills in all but the directory and id from a /proc/PID/cgroup. v2 has whatever no v1 hierarchy has taken. */
bool cgroup_of_membership(struct arena *arena, const char *membership, const char *controller, struct cgroup *cgroup);

/* Fills in the path and version. A pid of 0 is this process. */
int cgroup_of_process(struct arena *arena, const char *root, pid_t pid, struct cgroup *cgroup, struct error *error);
/* Given the path and version, fills in the rest. */
int cgroup_locate(struct arena *arena, const char *root, struct cgroup *cgroup, struct error *error);
/* Both of the above, for this process. */
int cgroup_of_self(struct arena *arena, struct cgroup *cgroup, struct error *error);
/* Whether cgroup_of_self succeeds. If not, no cgroup on this machine can be counted, and "auto" follows tasks. */
bool cgroups_have_perf_event(void);
/* The highest that is mounted here, which in a container need not be the root. */
int cgroup_top(struct arena *arena, struct cgroup *top, struct error *error);

/*
 * The cgroup of a container's process. Refuses the root cgroup and one that holds this process too, since their counts
 * would not be the container's. The path is set even then.
 */
int cgroup_of_container(struct arena *arena, const char *root, pid_t pid, struct cgroup *cgroup, struct error *error);
/* The same in the hierarchy of another controller, given by its name on cgroup v1. */
int cgroup_of_container_for(struct arena *arena, const char *root, pid_t pid, const char *controller,
                            struct cgroup *cgroup, struct error *error);
/* A container that has run for a while may have moved its first process down. Goes up to the cgroup that has its id. */
void cgroup_climb_to_container(struct arena *arena, struct cgroup *cgroup, const char *id);

/* A directory fd that the caller owns. Fails if the cgroup is gone, even if another has taken its name. */
int cgroup_open(const struct cgroup *cgroup, struct error *error);
/* Whether any process lives in the cgroup or below it. */
bool cgroup_is_populated(int fd, int version);
/* Whether a located cgroup is known to hold no process, or to be gone. */
bool cgroup_is_empty(const struct cgroup *cgroup);
/* The processes in a located cgroup itself, not in those below it; of very many, only the first few hundred. */
typedef LIST(pid_t) pid_list;
pid_list cgroup_processes(struct arena *arena, const struct cgroup *cgroup);
/* The paths of a located cgroup and of all below it. */
strings cgroup_walk(struct arena *arena, const struct cgroup *top);

/* The id of the container whose cgroup an engine has given that name; else the name, less its engine and ".scope". */
const char *cgroup_container_id(struct arena *arena, const char *path);

/* 0 for the root. */
unsigned cgroup_level(const struct cgroup *cgroup);
/* Whether `path` is `ancestor` or lies below it. */
bool cgroup_path_within(const char *path, const char *ancestor);
