/* The containers and cgroups that a command is about. */
#pragma once

#include "cgroup/cgroup.h"
#include "cli/cli.h"

struct subject {
    struct container container;
    struct cgroup cgroup;       /* no directory and no pid: the whole machine */
    pid_t pid;                  /* a container's first process, if that is known */
    const char *cgroup_problem; /* why a rootless one has no cgroup that can be counted, or NULL */
    bool is_container;
};
typedef LIST(struct subject) subject_list;

/* A running container of any engine, by id, id prefix or name. */
int subject_of_container(struct cli *cli, const char *reference, struct subject *subject);
/* Every running container that has a cgroup of its own, counted or not. */
subject_list subjects_running(struct cli *cli);
/* A path in the hierarchy; "" is the whole machine. */
int subject_of_cgroup(struct cli *cli, const char *name, struct subject *subject);
/* A path, a glob, or a regular expression as perf takes it. */
int subjects_matching(struct cli *cli, const char *pattern, subject_list *subjects);
