#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

void fd_close(int *fd)
{
    int saved = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

int dir_open(int dir, const char *path)
{
    return openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int fd_set_shared_lock(int fd, off_t byte, bool holds)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = holds ? F_RDLCK : F_UNLCK, .l_start = byte, .l_len = 1});
}

bool fd_is_locked_by_other(int fd, off_t byte)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};

    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

int fd_stat(int fd, struct stat *status)
{
    return (int)syscall(SYS_fstat, fd, status);
}

static int open_with(int flags, int dir, const char *path, struct stat *status, struct error *error)
{
    SCOPED_FD fd = openat(dir, path, flags | O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (fd < 0 || fd_stat(fd, status) < 0)
        return fail_errno(error, "%s", path);
    if (!S_ISREG(status->st_mode) && !S_ISCHR(status->st_mode))
        return fail(error, "%s: not a regular file", path);
    return fd_take(&fd);
}

int file_open(int dir, const char *path, struct error *error)
{
    return open_with(0, dir, path, &(struct stat){0}, error);
}

static int read_with(int flags, int dir, const char *path, struct text *contents, struct error *error)
{
    struct stat status;
    SCOPED_FD fd = open_with(flags, dir, path, &status, error);

    if (fd < 0)
        return -1;
    /* Kernel files claim to be empty. */
    for (size_t room = status.st_size ? (size_t)status.st_size + 1 : 2048;; room = 1) {
        if (contents->length + room > LARGEST_FILE)
            return fail(error, "%s: larger than %d MiB", path, LARGEST_FILE >> 20);
        char *end = text_reserve(contents, room);
        ssize_t got = read(fd, end, contents->capacity - contents->length - 1);
        if (got < 0)
            return fail_errno(error, "%s", path);
        contents->length += (size_t)got;
        contents->bytes[contents->length] = '\0';
        if (!got || (status.st_size && got == status.st_size))
            return 0;
    }
}

int file_read(int dir, const char *path, struct text *contents, struct error *error)
{
    return read_with(0, dir, path, contents, error);
}

int file_read_no_follow(int dir, const char *path, struct text *contents, struct error *error)
{
    return read_with(O_NOFOLLOW, dir, path, contents, error);
}

static bool sys_path(char path[PATH_MAX], const char *root, const char *format, va_list arguments)
{
    size_t used = root ? strlen(root) : 0;

    errno = ENAMETOOLONG;
    if (used >= PATH_MAX)
        return false;
    if (used)
        memcpy(path, root, used + 1);
    return (size_t)vsnprintf(path + used, PATH_MAX - used, format, arguments) < PATH_MAX - used;
}

char *sys_read(struct arena *arena, const char *root, const char *format, ...)
{
    char buffer[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    bool fits = sys_path(buffer, root, format, arguments);
    va_end(arguments);

    SCOPED_FD fd = fits ? open(buffer, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    ssize_t got = fd < 0 ? -1 : read(fd, buffer, sizeof buffer);
    return got < 0 ? NULL : trim(arena_strndup(arena, buffer, (size_t)got));
}

int dir_each(int dir, const char *path, entry_visitor *visit, void *context)
{
    /* Not opendir: its 32 KiB buffer would stay in every keeper. */
    _Alignas(struct dirent64) char buffer[4096];
    SCOPED_FD fd = dir_open(dir, path);
    ssize_t got = -1;

    while (fd >= 0 && (got = getdents64(fd, buffer, sizeof buffer)) > 0) {
        for (char *at = buffer; at < buffer + got;) {
            const struct dirent64 *entry = (const void *)at;

            if (!same(entry->d_name, ".") && !same(entry->d_name, ".."))
                visit(context, entry->d_name, entry->d_type == DT_DIR);
            at += entry->d_reclen;
        }
    }
    return got < 0 ? -1 : 0;
}

struct name_list {
    struct arena *arena;
    strings *names;
    bool only_directories;
};

static void add_name(void *context, const char *name, bool is_directory)
{
    struct name_list *list = context;

    if (is_directory || !list->only_directories)
        *PUSH(list->arena, list->names) = arena_strdup(list->arena, name);
}

int dir_list(struct arena *arena, int dir, const char *path, strings *names)
{
    return dir_each(dir, path, add_name, &(struct name_list){arena, names, false});
}

strings dir_list_directories(struct arena *arena, int dir, const char *path)
{
    strings names = {0};

    dir_each(dir, path, add_name, &(struct name_list){arena, &names, true});
    return names;
}

strings sys_list(struct arena *arena, const char *root, const char *format, ...)
{
    char path[PATH_MAX];
    strings names = {0};
    va_list arguments;

    va_start(arguments, format);
    if (sys_path(path, root, format, arguments))
        dir_list(arena, AT_FDCWD, path, &names);
    va_end(arguments);
    SORT(names, compare_strings);
    return names;
}

int write_all(int fd, const char *bytes, size_t length)
{
    while (length) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes, length));

        if (written < 0)
            return -1;
        bytes += written;
        length -= (size_t)written;
    }
    return 0;
}

static int write_text(const void *text, int fd)
{
    return write_all(fd, ((const struct text *)text)->bytes, ((const struct text *)text)->length);
}

static int replace_with(int dir, const char *name, file_writer *writer, const void *contents,
                        struct file_options options, struct error *error)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    char temporary[NAME_MAX + 1];

    snprintf(temporary, sizeof temporary, ".%s.tmp", name);
    SCOPED_FD fd = openat(dir, temporary, flags, options.mode);
    if (fd < 0 && errno == EEXIST && unlinkat(dir, temporary, 0) == 0) /* left by a writer that was killed */
        fd = openat(dir, temporary, flags, options.mode);
    if (fd < 0)
        return fail_errno(error, "cannot create %s", name);
    if (writer(contents, fd) < 0 || (options.durable && fsync(fd) < 0) || renameat(dir, temporary, dir, name) < 0) {
        error_set_errno(error, "cannot write %s", name);
        unlinkat(dir, temporary, 0);
        return -1;
    }
    /* Until its directory is synced, a new name may be lost in a power cut. Some file systems cannot sync one. */
    if (options.durable && fsync(dir) < 0 && errno != EINVAL)
        return fail_errno(error, "cannot sync the directory of %s", name);
    return 0;
}

int file_replace(int dir, const char *name, const struct text *contents, struct file_options options,
                 struct error *error)
{
    return replace_with(dir, name, write_text, contents, options, error);
}

int file_install(const char *path, const struct text *contents, struct error *error)
{
    return file_install_with(path, write_text, contents, error);
}

int file_install_with(const char *path, file_writer *writer, const void *contents, struct error *error)
{
    SCOPED_ARENA(scratch);
    const char *slash = strrchr(path, '/');
    const char *parent = slash ? arena_strndup(&scratch, path, (size_t)(slash - path) + 1) : "./";
    SCOPED_FD dir = dir_ensure(parent, 0755, error);

    if (dir < 0)
        return -1;
    if (replace_with(dir, slash ? slash + 1 : path, writer, contents, (struct file_options){0644, true}, error) < 0)
        return fail_within(error, "%s", parent);
    return 0;
}

int dir_ensure(const char *path, mode_t mode, struct error *error)
{
    int fd = dir_open(AT_FDCWD, path);

    if (fd < 0 && errno == ENOENT && *path) {
        SCOPED_ARENA(scratch);
        char *parent = arena_strdup(&scratch, path);

        for (char *slash = parent; (slash = strchr(slash + 1, '/')) && slash[1]; *slash = '/') {
            *slash = '\0';
            if (access(parent, F_OK) < 0 && mkdir(parent, 0755) < 0 && errno != EEXIST)
                return fail_errno(error, "cannot create %s", parent);
        }
        if (mkdir(path, mode) < 0 && errno != EEXIST)
            return fail_errno(error, "cannot create %s", path);
        fd = dir_open(AT_FDCWD, path);
    }
    return fd < 0 ? fail_errno(error, "%s", path) : fd;
}

int dir_remove(int dir, const char *name)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD fd = openat(dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    strings files = {0};

    if (fd < 0 || dir_list(&scratch, fd, ".", &files) < 0)
        return -1;
    each (file, files)
        unlinkat(fd, *file, 0);
    return unlinkat(dir, name, AT_REMOVEDIR);
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;

    if (!a || !b || stat(a, &first) < 0 || stat(b, &second) < 0)
        return same(a, b);
    return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
