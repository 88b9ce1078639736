/* The file of --output. Where it can, it takes the place of the old one only once it is whole. */
#pragma once

#include <stdbool.h>

struct output_file {
    const char *path;
    int fd;
    bool is_unnamed; /* so a failure or a signal leaves nothing behind */
};

/* Both return -1 with errno set. */
int output_file_open(struct output_file *file, const char *path);
int output_file_commit(const struct output_file *file);
void output_file_close(struct output_file *file);
