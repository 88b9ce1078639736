#include "run/keeper_lock.h"

#include "base/file.h"
#include "run/directory.h"

#include <stdio.h>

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

/* 0 if the file has no POSIX lock, or its holder is outside this pid namespace. */
static pid_t find_holder(int start_file)
{
    struct flock lock = {.l_type = F_WRLCK};

    return fcntl(start_file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

int keeper_lock_open_holder(const struct run *run)
{
    SCOPED_FD start_file = run_has_keeper(run->name) ? open_start_file(run) : -1;
    pid_t pid = start_file < 0 ? 0 : find_holder(start_file);
    SCOPED_FD pidfd = pid > 0 ? process_open(pid) : -1;

    /* It still holds the lock after the pidfd was opened, so its pid had not been given to another. */
    return pidfd >= 0 && find_holder(start_file) == pid ? fd_take(&pidfd) : -1;
}
