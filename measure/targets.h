/* The containers and cgroups that a command is about. */
#pragma once

#include "cgroup/cgroup.h"
#include "measure/context.h"
#include "model/container.h"

struct subject {
    struct container container;
    struct cgroup cgroup;       /* no directory and no pid: the whole machine */
    pid_t pid;                  /* a container's first process, if that is known */
    const char *cgroup_problem; /* why a rootless one has no cgroup that can be counted, or NULL */
    bool is_container;
};
typedef LIST(struct subject) subject_list;

/* A running container of any engine, by id, id prefix or name. `may_be_command` adds a hint about "--" to the error. */
int subject_of_container(struct context *context, const char *reference, bool may_be_command, struct subject *subject);
/* Every running container that has a cgroup of its own, counted or not. */
subject_list subjects_running(struct context *context);
/* A path in the hierarchy; "" is the whole machine. */
int subject_of_cgroup(struct context *context, const char *name, struct subject *subject);
/* A path, a glob, or a regular expression as perf takes it. */
int subjects_matching(struct context *context, const char *pattern, subject_list *subjects);
