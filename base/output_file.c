#include "base/output_file.h"

#include "base/file.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

/* Whether the path refers to a process's open file. A rename would leave that process with the old file. */
static bool names_open_file(const char *path)
{
    return starts_with(path, "/dev/std") || starts_with(path, "/dev/fd/") || starts_with(path, "/proc/");
}

bool output_file_has_contents(const char *path)
{
    struct stat status;

    return !names_open_file(path) && stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

/* Prefers the file's own directory, since the directory for temporary files may be in memory. */
static FILE *open_spool(const char *path)
{
    SCOPED_ARENA(scratch);
    int fd = open(dirname(arena_strdup(&scratch, path)), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);

    return fd < 0 ? tmpfile() : fdopen(fd, "r+");
}

int output_file_open(struct output_file *file, const char *path)
{
    struct stat status;

    *file = (struct output_file){path, .fd = -1};
    if (names_open_file(path) || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        file->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    else if ((file->spool = open_spool(path)))
        file->fd = fileno(file->spool);
    return file->fd < 0 ? -1 : 0;
}

static int copy_spool(const struct output_file *file, int target)
{
    ssize_t copied = 1;

    for (off_t offset = 0; copied > 0;)
        copied = sendfile(target, file->fd, &offset, 1 << 30);
    return copied < 0 || fsync(target) < 0 ? -1 : 0;
}

/* Links the spool at `path`, or copies it there from another file system. Takes the owner and mode of `old`. */
static int write_new_file(const struct output_file *file, const char *path, const struct stat *old)
{
    SCOPED_ARENA(scratch);
    const char *spool = arena_printf(&scratch, "/proc/self/fd/%d", file->fd);
    bool is_linked = linkat(AT_FDCWD, spool, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
    SCOPED_FD fd = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC | (is_linked ? 0 : O_CREAT | O_EXCL), 0666);

    if (fd < 0 || (old && (fchown(fd, old->st_uid, old->st_gid) < 0 || fchmod(fd, old->st_mode & ACCESSPERMS) < 0)))
        return -1;
    return is_linked ? fsync(fd) : copy_spool(file, fd);
}

/* `old` is NULL if there is no file yet. */
static int replace_by_rename(const struct output_file *file, const char *path, const struct stat *old)
{
    SCOPED_ARENA(scratch);
    const char *temporary = arena_printf(&scratch, "%s.%d.tmp", path, getpid());

    if (write_new_file(file, temporary, old) == 0 && rename(temporary, path) == 0)
        return 0;

    int cause = errno;
    unlink(temporary);
    errno = cause;
    return -1;
}

/* For a file with hard links, another owner, or a mount of its own. Reserves the space before it writes. */
static int overwrite(const struct output_file *file)
{
    SCOPED_FD target = open(file->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    struct stat old, new;

    if (target < 0 || fstat(target, &old) < 0 || fstat(file->fd, &new) < 0)
        return -1;

    int refusal = new.st_size ? posix_fallocate(target, 0, new.st_size) : 0;
    if (refusal) {
        errno = ftruncate(target, old.st_size) < 0 ? errno : refusal;
        return -1;
    }
    return copy_spool(file, target) < 0 ? -1 : ftruncate(target, new.st_size);
}

static int install(const struct output_file *file)
{
    char real[PATH_MAX];
    struct stat old;

    if (lstat(file->path, &old) < 0)
        return replace_by_rename(file, file->path, NULL);
    /* A symbolic link stays, and the file that it leads to is replaced. */
    if (!realpath(file->path, real) || stat(real, &old) < 0 || old.st_nlink > 1 || access(real, W_OK) < 0)
        return overwrite(file);
    if (replace_by_rename(file, real, &old) == 0)
        return 0;
    return errno == ENOSPC || errno == EDQUOT || errno == EIO ? -1 : overwrite(file);
}

int output_file_commit(const struct output_file *file)
{
    sigset_t all, before;

    if (!file->spool)
        return 0;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);

    int result = install(file);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return result;
}

void output_file_close(struct output_file *file)
{
    if (file->spool)
        fclose(file->spool);
    else
        fd_close(&file->fd);
    *file = (struct output_file){.fd = -1};
}
