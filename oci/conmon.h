/*
 * conmon, which podman and CRI-O leave beside each container, and conmon-rs, which CRI-O may leave beside each pod.
 * Their command lines say much of those containers.
 */
#pragma once

#include "base/text.h"

#include <sys/types.h>

struct conmon {
    const char *id, *name, *bundle, *pid_file; /* each but the first may be NULL */
    /* Where it writes the exit code: in a file named by the id, which the engine soon deletes; and in "exit". */
    const char *exit_dir, *persist_dir;
    pid_t pid; /* only from conmon_find */
};

/* False for any other program's command line, and for the conmon of a "podman exec". */
bool conmon_parse(strings arguments, struct conmon *conmon);
/* The directory in which the runtime of a conmon-rs keeps its containers' state; NULL for any other command line. */
const char *conmon_rs_runtime_root(struct arena *arena, strings arguments);
/* Looks for the conmon of the container `id` among the ancestors of its first process. */
bool conmon_find(struct arena *arena, pid_t pid, const char *id, struct conmon *conmon);
