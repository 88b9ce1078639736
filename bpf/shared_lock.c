#include "bpf/shared_lock.h"

#include "base/directory_identity.h"
#include "base/file.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_on_bpffs(const char *directory)
{
    struct ancestor nearest;

    return nearest_ancestor(directory, &nearest) && nearest.file_system == BPF_FS_MAGIC;
}

int shared_lock(const char *bpf_dir, struct shared_lock *lock, struct error *error)
{
    enum { MOST_ATTEMPTS = 1000 };

    *lock = (struct shared_lock){bpf_dir, -1};
    if (!is_on_bpffs(bpf_dir))
        return 0;
    /* The last holder removes an empty directory, and whoever waited on that one must start again. */
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        SCOPED_FD dir = dir_ensure(bpf_dir, 0700, error);
        struct stat locked, named;

        if (dir < 0 && error->code == ENOENT)
            continue;
        if (dir < 0)
            return -1;
        if (flock(dir, LOCK_EX) < 0 || fstat(dir, &locked) < 0)
            return fail_errno(error, "cannot lock %s", bpf_dir);
        if (stat(bpf_dir, &named) == 0 && named.st_ino == locked.st_ino) {
            lock->dir = fd_take(&dir);
            return 0;
        }
    }
    return fail(error, "cannot lock %s: it is a link to nowhere, or is removed again and again", bpf_dir);
}

void shared_unlock(struct shared_lock *lock)
{
    if (lock->dir >= 0)
        rmdir(lock->bpf_dir);
    fd_close(&lock->dir);
}

int shared_try_lock(const char *bpf_dir)
{
    SCOPED_FD dir = dir_open(AT_FDCWD, bpf_dir);

    return dir < 0 || flock(dir, LOCK_EX | LOCK_NB) < 0 ? -1 : fd_take(&dir);
}
