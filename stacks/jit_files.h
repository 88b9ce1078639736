/* The files that a runtime writes in its container when perf maps are on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Directories of a process. A JVM writes its map only as it exits, so they are held until then. Each may be -1. */
struct jit_files {
    int tmp, working_directory;
    pid_t inner_pid; /* in the process's own pid namespace */
};

/* `has_v8_log` is for node, which from version 24 on also leaves a log in its working directory. */
struct jit_files jit_files_open(pid_t pid, bool has_v8_log);
/*
 * Closes the directories. Returns the fd of the process's perf map, which the caller owns; or -1. A file from before
 * `started`, on CLOCK_REALTIME, is that of an earlier process with the same pid. With `removes`, deletes the map and
 * log.
 */
int jit_files_take_map(struct jit_files *files, uint64_t started, bool removes);
