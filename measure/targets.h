/* Finds the running containers and the cgroups that the user names, for a command to count. */
#pragma once

#include "cgroup/cgroup.h"
#include "measure/context.h"
#include "model/container.h"

struct subject {
    struct container container;
    struct cgroup cgroup;       /* with no directory and no pid, the subject is the whole machine */
    pid_t pid;                  /* a container's first process, if that is known */
    const char *cgroup_problem; /* why a rootless container has no cgroup that can be counted, or NULL */
    bool is_container;
};
typedef LIST(struct subject) subject_list;

/*
 * Finds a running container of any engine by its id, a prefix of its id, or its name. Fails unless exactly one fits.
 * `may_be_command` adds a hint about "--" to the error.
 */
int subject_of_container(struct context *context, const char *reference, bool may_be_command, struct subject *subject);
/* Lists the running containers, counted or not. For root, leaves out those without a cgroup of their own. */
subject_list subjects_running(struct context *context);
/* Finds a cgroup by its path in the hierarchy or its directory, or fails. "" means the whole machine. */
int subject_of_cgroup(struct context *context, const char *name, struct subject *subject);
/* Appends the cgroups that match a path, a glob or a regular expression, as in perf. Fails if none matches. */
int subjects_matching(struct context *context, const char *pattern, subject_list *subjects);
