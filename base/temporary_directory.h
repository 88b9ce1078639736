/* A temporary directory that a child process removes when this process ends, even if it ends by SIGKILL. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Start with all zero. */
struct temporary_directory {
    const char *path; /* NULL unless it is open */
    pid_t remover;
    int pipe_fd; /* the remover acts when this end of its pipe is closed */
};

/* Creates a directory of mode 0700 at `prefix` plus six random characters. It must get no subdirectories. */
int temporary_directory_open(struct arena *arena, const char *prefix, struct temporary_directory *directory,
                             struct error *error);
/*
 * Removes the directory, and waits until that is done; a failure is not reported. Does nothing unless it is open. A
 * child that was forked without an exec has the pipe too, so this also waits for that child's end.
 */
void temporary_directory_close(struct temporary_directory *directory);
