/* Finds a container's first process from the cgroupsPath of its OCI spec, for a runtime that reports no pid. */
#pragma once

#include <sys/types.h>

/* The oldest process in or below the cgroup `spec_path`, a path or systemd's SLICE:PREFIX:NAME; 0 for none. */
pid_t cgroup_first_process(const char *spec_path);
