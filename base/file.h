/* Reads, writes and lists files and directories. A relative path starts at `dir`, a directory fd or AT_FDCWD. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/types.h>

/* Closes *fd unless it is negative, and sets it to -1. Preserves errno. A SCOPED_FD is closed as its block ends. */
void fd_close(int *fd);
#define SCOPED_FD CLEANUP(fd_close) int

/* Returns *fd and sets it to -1, so that a SCOPED_FD stays open. */
static inline int fd_take(int *fd)
{
    int taken = *fd;

    *fd = -1;
    return taken;
}

/* Returns a directory fd that the caller owns, or -1 with errno set. */
int dir_open(int dir, const char *path);
/* Whether two paths lead to one file. If either is NULL or leads nowhere, they are compared as strings. */
bool is_same_file(const char *a, const char *b);

/* Takes or drops a shared lock on one byte of a file or directory, which lasts while `fd` is open. Never blocks. */
int fd_set_shared_lock(int fd, off_t byte, bool holds);
/* Whether that byte is locked through another open file description than `fd`. False if `fd` is negative. */
bool fd_is_locked_by_other(int fd, off_t byte);

enum { LARGEST_FILE = 64 << 20 };

/* Opens a regular file or character device for reading, and never blocks. The caller owns the fd. */
int file_open(int dir, const char *path, struct error *error);
/* Appends a file to `contents`. Fails as file_open does, on a read error, or if the total exceeds LARGEST_FILE. */
int file_read(int dir, const char *path, struct text *contents, struct error *error);
/* Like file_read, but fails if `path` itself is a symbolic link. */
int file_read_no_follow(int dir, const char *path, struct text *contents, struct error *error);
/*
 * Reads up to 4 KiB of a kernel file, and trims it. Returns NULL with errno set on failure. The formatted path lies
 * under `root`, which holds a copy of another machine's /sys and /proc, or is NULL for this machine.
 */
char *sys_read(struct arena *arena, const char *root, const char *format, ...) PRINTF(3, 4);
/* dir_each calls `visit` for each entry except "." and "..", unsorted. Returns -1 with errno set on failure. */
typedef void entry_visitor(void *context, const char *name, bool is_directory);
int dir_each(int dir, const char *path, entry_visitor *visit, void *context);
/* Appends to `names` what dir_each would visit. Returns -1 with errno set on failure. */
int dir_list(struct arena *arena, int dir, const char *path, strings *names);
/* The unsorted names of the subdirectories; empty if the directory cannot be read. */
strings dir_list_directories(struct arena *arena, int dir, const char *path);
/* The sorted names in a directory; empty if it cannot be read. `root` is as for sys_read. */
strings sys_list(struct arena *arena, const char *root, const char *format, ...) PRINTF(3, 4);

/* Goes on after a short or interrupted write. Returns 0, or -1 with errno set. */
int write_all(int fd, const char *bytes, size_t length);

struct file_options {
    mode_t mode;
    bool durable; /* sync the file and its directory; `dir` must then be a real fd */
};

/* Replaces the file `name` atomically, by renaming ".NAME.tmp". Only one process at a time may write a name. */
int file_replace(int dir, const char *name, const struct text *contents, struct file_options options,
                 struct error *error);
/* Like file_replace, but durable and with mode 0644. Creates the file's directory if that is missing. */
int file_install(const char *path, const struct text *contents, struct error *error);
/* file_install_with is file_install for contents that `writer` streams. A writer fails with -1 and errno set. */
typedef int file_writer(const void *contents, int fd);
int file_install_with(const char *path, file_writer *writer, const void *contents, struct error *error);

/* Opens a directory, first creating it with `mode` and its parents with 0755 if need be. The caller owns the fd. */
int dir_ensure(const char *path, mode_t mode, struct error *error);
/* Removes a directory and its files. Returns -1 with errno set on failure, as when it has a subdirectory. */
int dir_remove(int dir, const char *name);

/* fstat(2) that works in a keeper: glibc's uses a system call that also takes a path, which the sandbox forbids. */
struct stat;
int fd_stat(int fd, struct stat *status);
