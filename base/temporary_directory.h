/* A directory of files that is removed when its command ends, even by SIGKILL: a child process waits for that. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Start with all zero. */
struct temporary_directory {
    const char *path; /* NULL unless it is open */
    pid_t remover;
    int pipe_fd; /* a pipe to the remover, which acts when it is closed */
};

/* Makes a directory of mode 0700 whose name is `prefix` and six random characters. */
int temporary_directory_open(struct arena *arena, const char *prefix, struct temporary_directory *directory,
                             struct error *error);
/* Returns when it has been removed. */
void temporary_directory_close(struct temporary_directory *directory);
