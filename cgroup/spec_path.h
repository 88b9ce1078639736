/* From an OCI spec's cgroupsPath to the container's first process, for a runtime that tells no pid. */
#pragma once

#include <sys/types.h>

/* The oldest process in that cgroup or below it, where crun puts its own; 0 if there is none. */
pid_t cgroup_first_process(const char *spec_path);
