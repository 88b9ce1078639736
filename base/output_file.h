/* The file of --output. It gets its new contents only once they are whole, and a full disk leaves the old ones. */
#pragma once

#include "base/arena.h"

#include <stdio.h>

struct output_file {
    const char *path;
    int fd;      /* to write to */
    FILE *spool; /* an unnamed file that `fd` belongs to; NULL for a pipe or a device, which is written at once */
};

/* Both return -1 with errno set. */
int output_file_open(struct output_file *file, const char *path);
int output_file_commit(const struct output_file *file);
void output_file_close(struct output_file *file);
/* Whether writing to that path would replace anything. */
bool output_file_has_contents(const char *path);
