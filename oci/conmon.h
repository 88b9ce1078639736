/* conmon, which podman and CRI-O leave beside each container. Its command line says much of that container. */
#pragma once

#include "base/text.h"

#include <sys/types.h>

struct conmon {
    const char *id, *name, *bundle, *pid_file, *exit_dir; /* each but the first may be NULL */
};

/* False for any other program's command line, and for the conmon of a "podman exec". */
bool conmon_parse(strings arguments, struct conmon *conmon);
/* Looks for the conmon of the container `id` among the ancestors of its first process. */
bool conmon_find(struct arena *arena, pid_t pid, const char *id, struct conmon *conmon);
