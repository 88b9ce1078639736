/*
 * Reads facts about a container from the command line of its monitor: conmon, which podman and CRI-O start for each
 * container, or conmon-rs, which CRI-O may start for each pod.
 */
#pragma once

#include "base/text.h"

#include <sys/types.h>

/* Every string but `id` may be NULL. */
struct conmon {
    const char *id, *name, *bundle, *pid_file;
    /* The exit code is written to exit_dir/ID, which the engine soon deletes, and to persist_dir/exit. */
    const char *exit_dir, *persist_dir;
    pid_t pid; /* set only by conmon_find */
};

/* Fills in `conmon` with pointers into `arguments`. False for other programs, and for the conmon of an exec. */
bool conmon_parse(strings arguments, struct conmon *conmon);
/* The runtime's state directory, given the command line of conmon-rs; NULL for any other command line. */
const char *conmon_rs_runtime_root(struct arena *arena, strings arguments);
/* Finds the monitor of container `id` among the ancestors of its first process, `pid`. False if there is none. */
bool conmon_find(struct arena *arena, pid_t pid, const char *id, struct conmon *conmon);
