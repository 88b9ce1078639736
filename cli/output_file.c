#include "cli/output_file.h"

#include "base/file.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_in_place(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
}

/* A device, a pipe or a link must stay what it is. */
static bool may_be_replaced(const char *path)
{
    struct stat old;

    if (lstat(path, &old) < 0)
        return errno == ENOENT;
    return S_ISREG(old.st_mode) && old.st_nlink == 1 && access(path, W_OK) == 0;
}

int output_file_open(struct output_file *file, const char *path)
{
    SCOPED_ARENA(scratch);

    *file = (struct output_file){path, .fd = -1};
    if (may_be_replaced(path))
        file->fd = open(dirname(arena_strdup(&scratch, path)), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    file->is_unnamed = file->fd >= 0;
    if (!file->is_unnamed)
        file->fd = open_in_place(path);
    return file->fd < 0 ? -1 : 0;
}

static bool take_owner_and_mode(const struct output_file *file)
{
    struct stat old;

    if (stat(file->path, &old) < 0)
        return true;
    return fchown(file->fd, old.st_uid, old.st_gid) == 0 && fchmod(file->fd, old.st_mode & ACCESSPERMS) == 0;
}

static bool take_name(const struct output_file *file)
{
    SCOPED_ARENA(scratch);
    const char *unnamed = arena_printf(&scratch, "/proc/self/fd/%d", file->fd);
    const char *temporary = arena_printf(&scratch, "%s.%d.tmp", file->path, getpid());

    if (linkat(AT_FDCWD, unnamed, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW) < 0)
        return false;
    if (rename(temporary, file->path) == 0)
        return true;
    unlink(temporary);
    return false;
}

/* For a file that is another user's, or is mounted by itself, as into a container. */
static int copy_in_place(const struct output_file *file)
{
    SCOPED_FD target = open_in_place(file->path);
    ssize_t copied = target < 0 ? -1 : 1;

    for (off_t offset = 0; copied > 0;)
        copied = sendfile(target, file->fd, &offset, 1 << 30);
    return copied < 0 ? -1 : 0;
}

int output_file_commit(const struct output_file *file)
{
    if (!file->is_unnamed || (take_owner_and_mode(file) && take_name(file)))
        return 0;
    return copy_in_place(file);
}

void output_file_close(struct output_file *file)
{
    fd_close(&file->fd);
}
