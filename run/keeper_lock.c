#include "run/keeper_lock.h"

#include "base/file.h"
#include "run/directory.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

static int open_start_file(const struct run *run)
{
    return openat(run->dir, RUN_START_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

int keeper_lock_take(struct run *run, struct error *error)
{
    run->lock = open_start_file(run);
    if (run->lock < 0 || fcntl(run->lock, F_SETLK, &(struct flock){.l_type = F_RDLCK}) < 0)
        return fail_errno(error, "cannot lock %s/" RUN_START_FILE, run->path);
    return 0;
}

/* A keeper of the first release holds only the directory's flock. The kernel's list of those is slow to read. */
static pid_t find_flock_holder(int dir)
{
    SCOPED_ARENA(scratch);
    struct text locks = {.arena = &scratch};
    struct stat status;

    if (fstat(dir, &status) < 0 || file_read(AT_FDCWD, "/proc/locks", &locks, &(struct error){0}) < 0)
        return 0;

    const char *file = arena_printf(&scratch, "%02x:%02x:%llu", major(status.st_dev), minor(status.st_dev),
                                    (unsigned long long)status.st_ino);
    strings lines = split(&scratch, locks.bytes, "\n");
    each (line, lines) {
        /* "1: FLOCK ADVISORY WRITE PID DEVICE:INODE 0 EOF" */
        strings words = strstr(*line, file) ? split(&scratch, *line, " ") : (strings){0};
        uint64_t pid;

        if (words.count < 6 || !same(words.items[1], "FLOCK") || !same(words.items[3], "WRITE"))
            continue;
        if (same(words.items[5], file) && parse_u64(words.items[4], &pid))
            return (pid_t)pid;
    }
    return 0;
}

/* 0 if there is none that this process can see. */
static pid_t find_holder(const struct run *run, int start_file)
{
    struct flock lock = {.l_type = F_WRLCK};

    if (fcntl(start_file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK)
        return lock.l_pid;
    return run_is_held(run) ? find_flock_holder(run->dir) : 0;
}

int keeper_lock_open_holder(const struct run *run)
{
    SCOPED_FD start_file = run_has_keeper(run->name) ? open_start_file(run) : -1;
    pid_t pid = start_file < 0 ? 0 : find_holder(run, start_file);
    SCOPED_FD pidfd = pid > 0 ? process_open(pid) : -1;

    /* It still holds the lock after the pidfd was opened, so its pid had not been given to another. */
    return pidfd >= 0 && find_holder(run, start_file) == pid ? fd_take(&pidfd) : -1;
}
