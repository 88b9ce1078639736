/* Whether a new container has its cgroup to itself. A cgroup's counts cannot be split between two. */
#pragma once

#include "run/run.h"

/*
 * Fails if the cgroup has a process that is not the container's. Any other run on that cgroup is ended then, before the
 * new container's work can get into its counts; that takes at most a second or two.
 *
 * A container that `is_running` may have been entered by "exec", so only another run tells that it is not alone.
 */
int neighbours_check(const struct config *config, const struct run *run, bool is_running, struct error *error);
