/* Ends other runs on a new container's cgroup, because a cgroup's counts cannot be split between two containers. */
#pragma once

#include "run/run.h"

/*
 * Fails if the cgroup has a process that is not the new container's. Then also ends every other run on the cgroup,
 * before the new container's work can get into its counts. That takes at most two seconds.
 */
int neighbours_check(const struct config *config, const struct run *newcomer, struct error *error);
/* Finishes the runs that had the cgroup before the newcomer, and whose poststop has not come yet. */
void neighbours_finish_ended(const struct config *config, const struct run *newcomer);
