/* Whole files and directories. `dir` is a directory fd or AT_FDCWD. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/types.h>

/* Closes *fd unless it is -1, and keeps errno. */
void fd_close(int *fd);
#define SCOPED_FD CLEANUP(fd_close) int

/* Moves an fd out of a SCOPED_FD. */
static inline int fd_take(int *fd)
{
    int taken = *fd;

    *fd = -1;
    return taken;
}

int dir_open(int dir, const char *path);
/* By whatever paths. Ones that lead nowhere, or are NULL, are compared as text. */
bool is_same_file(const char *a, const char *b);

enum { LARGEST_FILE = 64 << 20 };

/* A regular file, for reading. Never waits for a FIFO. */
int file_open(int dir, const char *path, struct error *error);
/* Appends such a file to `contents`. One of over LARGEST_FILE is an error. */
int file_read(int dir, const char *path, struct text *contents, struct error *error);
/* The same, but a symbolic link is an error. */
int file_read_no_follow(int dir, const char *path, struct text *contents, struct error *error);
/* A small kernel file, trimmed and cut at a page, under `root` (NULL or "" for this machine). NULL with errno set. */
char *sys_read(struct arena *arena, const char *root, const char *format, ...) PRINTF(3, 4);
/* Each name in a directory but for "." and "..", unsorted. -1 with errno set. */
typedef void entry_visitor(void *context, const char *name, bool is_directory);
int dir_each(int dir, const char *path, entry_visitor *visit, void *context);
/* The same, as a list. */
int dir_list(struct arena *arena, int dir, const char *path, strings *names);
/* Only those of directories; none if it cannot be read. */
strings dir_list_directories(struct arena *arena, int dir, const char *path);
/* The sorted names in a directory under `root`; none if it cannot be read. */
strings sys_list(struct arena *arena, const char *root, const char *format, ...) PRINTF(3, 4);

int write_all(int fd, const char *bytes, size_t length);

struct file_options {
    mode_t mode;
    bool durable; /* survives a power cut; `dir` must then be a real fd */
};

/* Readers see the old file or the new one, never a part. The temporary file is ".NAME.tmp"; one writer at a time. */
int file_replace(int dir, const char *name, const struct text *contents, struct file_options options,
                 struct error *error);
/* The same by path, for a file that everybody may read; creates its directory. */
int file_install(const char *path, const struct text *contents, struct error *error);
/* The same for contents that are not in memory as a whole. The writer returns -1 with errno set. */
typedef int file_writer(const void *contents, int fd);
int file_install_with(const char *path, file_writer *writer, const void *contents, struct error *error);

/* Opens a directory, creating it with `mode` and its parents with 0755 if need be. */
int dir_ensure(const char *path, mode_t mode, struct error *error);
/* Removes a directory with the files in it. -1 with errno set. */
int dir_remove(int dir, const char *name);
