/* From an OCI spec's cgroupsPath to the container's first process, for a runtime that tells no pid. */
#pragma once

#include "base/arena.h"

#include <sys/types.h>

/* A path stays as it is. systemd's SLICE:PREFIX:NAME becomes that of its scope. NULL for anything else. */
const char *cgroup_path_of_spec(struct arena *arena, const char *spec_path);
/* The oldest process in that cgroup or below it, where crun puts its own; 0 if there is none. */
pid_t cgroup_first_process(const char *spec_path);
