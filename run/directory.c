#include "run/directory.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* "IDHASH-TOKEN-", each of 16 digits. */
enum { KEY_LENGTH = 34 };

const char *run_prefix(struct arena *arena, const char *container_id)
{
    return arena_printf(arena, "%016" PRIx64 "-", hash_string(container_id));
}

static bool is_run_name(const char *name)
{
    return strlen(name) > KEY_LENGTH && name[16] == '-' && name[KEY_LENGTH - 1] == '-' &&
           !name[strspn(name, "0123456789abcdef-")];
}

bool run_has_keeper(const char *name)
{
    return !ends_with(name, "-0");
}

int run_list(struct arena *arena, const char *run_dir, strings *names, struct error *error)
{
    strings all = {0};

    *names = (strings){0};
    if (dir_list(arena, AT_FDCWD, run_dir, &all) < 0 && errno != ENOENT)
        return fail_errno(error, "%s", run_dir);
    each (name, all)
        if (is_run_name(*name))
            *PUSH(arena, names) = *name;
    return 0;
}

static bool is_held(int dir)
{
    if (flock(dir, LOCK_SH | LOCK_NB) < 0)
        return true;
    flock(dir, LOCK_UN);
    return false;
}

bool run_is_held(const struct run *run)
{
    return is_held(run->dir);
}

/* The names announce each run's fds. Runs whose keeper is dead hold none, but that is dear to find out. */
static uint64_t fds_in_use(int parent, strings names, bool only_held)
{
    uint64_t fds = 0;

    each (name, names) {
        SCOPED_FD dir = only_held ? dir_open(parent, *name) : -1;

        if (is_run_name(*name) && (!only_held || (dir >= 0 && is_held(dir))))
            fds += strtoull(*name + KEY_LENGTH, NULL, 10);
    }
    return fds;
}

static enum attach_result check_others(const struct run *run, int parent, size_t fds, uint64_t budget,
                                       struct error *error)
{
    SCOPED_ARENA(scratch);
    strings names = {0};

    dir_list(&scratch, parent, ".", &names);
    each (name, names)
        if (strncmp(*name, run->name, KEY_LENGTH) == 0 && !same(*name, run->name))
            return refuse_attach(ATTACH_ALREADY_COUNTED, error, "this run is already counted");
    if (!fds || fds_in_use(parent, names, false) <= budget)
        return ATTACH_OK;

    uint64_t used = fds_in_use(parent, names, true);
    if (used <= budget)
        return ATTACH_OK;
    return refuse_attach(ATTACH_FAILED, error,
                         "its %zu fds would bring the node to %" PRIu64 ", and the budget is %" PRIu64
                         "; raise \"max_fds_per_node\" or use the shared backend",
                         fds, used, budget);
}

/* Until it is locked, a sweep may take the new directory for an orphan and remove it; then start again. */
static enum attach_result create_locked(struct run *run, int parent, struct error *error)
{
    for (int attempt = 0; attempt < 10; attempt++) {
        bool existed = mkdirat(parent, run->name, 0700) < 0;
        struct stat status;

        if (existed && errno != EEXIST) {
            error_set_errno(error, "cannot create %s", run->path);
            return ATTACH_FAILED;
        }
        run->dir = dir_open(parent, run->name);
        /* One that is neither held nor recorded is what a killed hook left. */
        if (run->dir >= 0 && existed && (is_held(run->dir) || faccessat(run->dir, RUN_START_FILE, F_OK, 0) == 0))
            break;
        if (run->dir >= 0 && flock(run->dir, LOCK_EX | LOCK_NB) == 0 && fstat(run->dir, &status) == 0 &&
            status.st_nlink)
            return ATTACH_OK;
        fd_close(&run->dir);
        sleep_ns(MILLISECOND << attempt / 2);
    }
    fd_close(&run->dir);
    return refuse_attach(ATTACH_ALREADY_COUNTED, error, "this run is already counted");
}

enum attach_result run_claim(struct run *run, const struct config *config, const char *container_id, uint64_t token,
                             size_t fds, struct error *error)
{
    SCOPED_FD parent = dir_ensure(config->run_dir, 0700, error);

    run->name = arena_printf(run->arena, "%s%016" PRIx64 "-%zu", run_prefix(run->arena, container_id), token, fds);
    run->path = arena_printf(run->arena, "%s/%s", config->run_dir, run->name);
    if (parent < 0) {
        error_add_context(error, "run_dir");
        return ATTACH_FAILED;
    }

    enum attach_result result = create_locked(run, parent, error);
    if (result != ATTACH_OK)
        return result;
    result = check_others(run, parent, fds, config->max_fds_per_node, error);
    if (result != ATTACH_OK)
        run_remove(run);
    return result;
}

int run_open(struct arena *arena, const char *run_dir, const char *name, struct run *run, struct error *error)
{
    *run = (struct run){.arena = arena, .name = name, .path = arena_printf(arena, "%s/%s", run_dir, name), .lock = -1};
    run->dir = dir_open(AT_FDCWD, run->path);
    return run->dir < 0 ? fail_errno(error, "%s", run->path) : 0;
}

bool run_lock(struct run *run)
{
    uint64_t deadline = monotonic_ns() + SECOND;

    if (run->lock < 0)
        run->lock = openat(run->dir, RUN_START_FILE, O_RDONLY | O_CLOEXEC);
    while (run->lock >= 0 && flock(run->lock, LOCK_EX | LOCK_NB) < 0) {
        if (monotonic_ns() > deadline)
            return false;
        sleep_ns(MILLISECOND);
    }
    return true;
}

bool run_lock_to_finish(struct run *run)
{
    return flock(run->dir, LOCK_SH | LOCK_NB) == 0 && run_lock(run);
}

int run_open_keeper(const struct run *run)
{
    SCOPED_FD pidfd = run->keeper > 0 && run->pid_namespace == pid_namespace() ? process_open(run->keeper) : -1;

    /* The keeper was alive after the pidfd was opened, so its pid had not been given to another. */
    return pidfd >= 0 && run_is_held(run) ? fd_take(&pidfd) : -1;
}

void run_remove(struct run *run)
{
    dir_remove(AT_FDCWD, run->path);
    run_close(run);
}
