#include "run/directory.h"

#include "base/clock.h"
#include "base/file.h"
#include "store/store.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* "IDHASH-TOKEN-", each of 16 digits. */
enum { KEY_LENGTH = 34, ID_START_BYTES = 4 };

/* Separates the key from the hints. */
#define HINTS_MARK "a"
/* A podman pod goes by two names. */
#define ANY_POD "00000000"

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

uint64_t run_token(const char *name)
{
    return strtoull(strchr(name, '-') + 1, NULL, 16);
}

/* In hex, up to its first four bytes. */
static const char *start_of_id(struct arena *arena, const char *id)
{
    struct text hex = {.arena = arena};

    for (size_t i = 0; i < ID_START_BYTES && id[i]; i++)
        text_printf(&hex, "%02x", (unsigned char)id[i]);
    return text_string(&hex);
}

static const char *hints_for(struct arena *arena, const struct container *container)
{
    return arena_printf(arena, HINTS_MARK "%s%s%.*s", store_hash(arena, container->name),
                        container->pod.podman_name ? ANY_POD : store_hash(arena, container->pod.name),
                        2 * ID_START_BYTES, arena_printf(arena, "%s00000000", start_of_id(arena, container->id)));
}

/* What each part of a name must start with. */
struct run_filter {
    const char *prefix, *token, *name, *pod, *id_start;
};

static struct run_filter run_filter_make(struct arena *arena, const struct run_wanted *wanted)
{
    return (struct run_filter){.prefix = wanted->container_id ? run_prefix(arena, wanted->container_id) : "",
                               .token = arena_strndup(arena, wanted->run_id ?: "", RUN_ID_DIGITS_OF_TOKEN),
                               .name = wanted->name ? store_hash(arena, wanted->name) : "",
                               .pod = wanted->pod ? store_hash(arena, wanted->pod) : "",
                               .id_start = start_of_id(arena, wanted->id_start ?: "")};
}

static bool run_filter_passes(const struct run_filter *filter, const char *name)
{
    enum { HASH = 8 };
    const char *hints = name + KEY_LENGTH + strlen(HINTS_MARK);

    if (!starts_with(name, filter->prefix))
        return false;
    /* A name without hints may be any run's. */
    if (!starts_with(name + KEY_LENGTH, HINTS_MARK) || strlen(hints) < 2 * HASH + 2 * ID_START_BYTES)
        return true;
    return starts_with(strchr(name, '-') + 1, filter->token) && starts_with(hints, filter->name) &&
           (starts_with(hints + HASH, filter->pod) || starts_with(hints + HASH, ANY_POD)) &&
           starts_with(hints + HASH + HASH, filter->id_start);
}

strings run_select(struct arena *arena, strings names, const struct run_wanted *wanted)
{
    const struct run_filter filter = run_filter_make(arena, wanted);
    strings selected = {0};

    each (name, names)
        if (run_filter_passes(&filter, *name))
            *PUSH(arena, &selected) = *name;
    return selected;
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

/* A link in its place would lead root to some other directory. */
static int open_run_directory(int parent, const char *path)
{
    return openat(parent, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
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
static struct fd_demand add_up_fds(int parent, strings names, bool only_held)
{
    struct fd_demand total = {0};

    each (name, names) {
        if (!is_run_name(*name) || !run_has_keeper(*name))
            continue;
        SCOPED_FD dir = only_held ? open_run_directory(parent, *name) : -1;
        if (only_held && (dir < 0 || !is_held(dir)))
            continue;
        total.fds += strtoull(strrchr(*name, '-') + 1, NULL, 10);
        total.keepers++;
    }
    return total;
}

struct fd_demand run_fd_demand(const char *run_dir)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD parent = dir_open(AT_FDCWD, run_dir);
    strings names = {0};

    dir_list(&scratch, parent, ".", &names);
    return add_up_fds(parent, names, true);
}

/* The same run may have been started with other sources, and so under another name. */
static bool is_same_run(const struct run *run, int parent, const char *name)
{
    if (strncmp(name, run->name, KEY_LENGTH) != 0 || same(name, run->name))
        return false;

    SCOPED_FD dir = open_run_directory(parent, name);
    return dir >= 0 && (faccessat(dir, RUN_START_FILE, F_OK, 0) == 0 || is_held(dir));
}

static enum attach_result check_others(const struct run *run, int parent, size_t fds, uint64_t budget,
                                       struct error *error)
{
    SCOPED_ARENA(scratch);
    strings names = {0};

    dir_list(&scratch, parent, ".", &names);
    each (name, names)
        if (is_same_run(run, parent, *name))
            return refuse_attach(ATTACH_ALREADY_COUNTED, error, "this run is already counted");
    if (!fds)
        return ATTACH_OK;

    struct file_table table = file_table_read();
    if (budget_check(fds, add_up_fds(parent, names, false), budget, table, error) == 0)
        return ATTACH_OK;
    return budget_check(fds, add_up_fds(parent, names, true), budget, table, error) == 0 ? ATTACH_OK : ATTACH_FAILED;
}

enum claim { CLAIM_WON, CLAIM_LOST, CLAIM_CONTESTED, CLAIM_FAILED /* with errno set */ };

static enum claim lock_directory(int dir, bool existed)
{
    struct stat status;

    if (existed && faccessat(dir, RUN_START_FILE, F_OK, 0) == 0)
        return CLAIM_LOST;
    if (flock(dir, LOCK_EX | LOCK_NB) == 0)
        return fstat(dir, &status) == 0 && status.st_nlink ? CLAIM_WON : CLAIM_CONTESTED;
    if (errno != EWOULDBLOCK)
        return CLAIM_FAILED;
    /* Another hook's lock is exclusive. A shared one is a reader's or a sweep's, and soon gone. */
    if (flock(dir, LOCK_SH | LOCK_NB) == 0)
        return CLAIM_CONTESTED;
    if (errno != EWOULDBLOCK)
        return CLAIM_FAILED;
    return existed ? CLAIM_LOST : CLAIM_CONTESTED;
}

/* A directory that is neither held nor recorded is what a killed hook left, and is taken over. */
static enum claim try_to_claim(struct run *run, int parent)
{
    bool existed = mkdirat(parent, run->name, 0700) < 0;

    if (existed && errno != EEXIST)
        return CLAIM_FAILED;
    SCOPED_FD dir = open_run_directory(parent, run->name);
    if (dir < 0)
        return errno == ENOENT ? CLAIM_CONTESTED : CLAIM_FAILED;

    enum claim claim = lock_directory(dir, existed);
    int cause = errno;
    if (claim == CLAIM_WON)
        run->dir = fd_take(&dir);
    if (claim == CLAIM_FAILED && !existed)
        unlinkat(parent, run->name, AT_REMOVEDIR);
    errno = cause;
    return claim;
}

/* Until it is locked, a sweep may take the new directory for an orphan and remove it; then start again. */
static enum attach_result create_locked(struct run *run, int parent, struct error *error)
{
    for (int attempt = 0; attempt < 14; attempt++) {
        switch (try_to_claim(run, parent)) {
        case CLAIM_WON:
            return ATTACH_OK;
        case CLAIM_LOST:
            return refuse_attach(ATTACH_ALREADY_COUNTED, error, "this run is already counted");
        case CLAIM_FAILED:
            error_set_errno(error, "cannot create and lock %s", run->path);
            return ATTACH_FAILED;
        case CLAIM_CONTESTED:
            sleep_ns(MILLISECOND << attempt / 2);
        }
    }
    return refuse_attach(ATTACH_FAILED, error, "cannot lock %s: another process keeps it locked", run->path);
}

enum attach_result run_claim(struct run *run, const struct config *config, const char *container_id, uint64_t token,
                             size_t fds, struct error *error)
{
    SCOPED_FD parent = dir_ensure(config->run_dir, 0700, error);

    run->name = arena_printf(run->arena, "%s%016" PRIx64 "-%s-%zu", run_prefix(run->arena, container_id), token,
                             hints_for(run->arena, &run->report.container), fds);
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
    run->dir = open_run_directory(AT_FDCWD, run->path);
    return run->dir < 0 ? fail_errno(error, "%s", run->path) : 0;
}

bool run_lock(struct run *run)
{
    uint64_t deadline = monotonic_ns() + SECOND;

    if (run->lock < 0)
        run->lock = openat(run->dir, RUN_START_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (run->lock < 0)
        return errno == ENOENT || errno == ELOOP;
    while (flock(run->lock, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK || monotonic_ns() > deadline)
            return false;
        sleep_ns(MILLISECOND);
    }
    return true;
}

void run_let_go(struct run *run)
{
    run_lock(run);
    flock(run->dir, LOCK_UN);
}

bool run_lock_to_finish(struct run *run)
{
    return flock(run->dir, LOCK_SH | LOCK_NB) == 0 && run_lock(run);
}

void run_remove(struct run *run)
{
    dir_remove(AT_FDCWD, run->path);
    run_close(run);
}
