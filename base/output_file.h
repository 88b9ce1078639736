/* Writes the file named by --output. The old contents stay until the new ones are complete, even on a full disk. */
#pragma once

#include "base/arena.h"

#include <stdio.h>

struct output_file {
    const char *path;
    int fd;      /* the caller writes here */
    FILE *spool; /* the unnamed file behind `fd`; NULL for a pipe or device, which is written directly */
};

/* Prepares to write to `path`, which must outlive `file`. Returns -1 with errno set on failure. */
int output_file_open(struct output_file *file, const char *path);
/* Gives the path all that has been written, with signals blocked. Returns -1 with errno set on failure. */
int output_file_commit(const struct output_file *file);
/* Closes the fd. Output that has not been committed is discarded. */
void output_file_close(struct output_file *file);
/* Whether writing to `path` would replace a regular file that is not empty. */
bool output_file_has_contents(const char *path);
