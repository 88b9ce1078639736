#include "run/directory.h"

#include "base/clock.h"
#include "base/file.h"
#include "store/store.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Offsets in a name. Its key is "IDHASH-TOKEN-", with 16 hex digits in each part. Each hint has 8. */
enum { TOKEN_AT = 17, KEY_LENGTH = 34, NAME_AT = 35, POD_AT = 43, ID_AT = 51, HINTS_END = 59, ID_START_BYTES = 4 };

/* Separates the key from the hints. */
#define HINTS_MARK "a"
/* Matches every pod. A podman pod has two names, and the hint has room for one. */
#define ANY_POD "00000000"

const char *run_prefix(struct arena *arena, const char *container_id)
{
    return arena_printf(arena, "%016" PRIx64 "-", hash_string(container_id));
}

static bool is_run_name(const char *name)
{
    return strlen(name) > KEY_LENGTH && name[TOKEN_AT - 1] == '-' && name[KEY_LENGTH - 1] == '-' &&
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

/* The first ID_START_BYTES bytes of the id, in hex. */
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

strings run_select(struct arena *arena, strings names, const struct run_wanted *wanted)
{
    const char *prefix = wanted->container_id ? run_prefix(arena, wanted->container_id) : "";
    const char *token = arena_strndup(arena, wanted->run_id ?: "", RUN_ID_DIGITS_OF_TOKEN);
    const char *name_hash = wanted->name ? store_hash(arena, wanted->name) : "";
    const char *pod_hash = wanted->pod ? store_hash(arena, wanted->pod) : "";
    const char *id_start = start_of_id(arena, wanted->id_start ?: "");
    strings selected = {0};

    each (item, names) {
        const char *name = *item;
        /* The first release wrote no hints, so any of its runs may be the wanted one. */
        bool has_hints = starts_with(name + KEY_LENGTH, HINTS_MARK) && strlen(name) >= HINTS_END;
        bool fits = !has_hints || (starts_with(name + TOKEN_AT, token) && starts_with(name + NAME_AT, name_hash) &&
                                   (starts_with(name + POD_AT, pod_hash) || starts_with(name + POD_AT, ANY_POD)) &&
                                   starts_with(name + ID_AT, id_start));

        if (fits && starts_with(name, prefix))
            *PUSH(arena, &selected) = name;
    }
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

/* Follows no symbolic link, which could lead root to another directory. */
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

/* Each name ends with the run's fds. `only_held` leaves out dead keepers, at the cost of opening each directory. */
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
    /* Another hook's lock is exclusive. A shared lock belongs to a reader or a sweep, and is soon released. */
    if (flock(dir, LOCK_SH | LOCK_NB) == 0)
        return CLAIM_CONTESTED;
    if (errno != EWOULDBLOCK)
        return CLAIM_FAILED;
    return existed ? CLAIM_LOST : CLAIM_CONTESTED;
}

/* Takes over a directory that is not held and has no start.json, which a killed hook has left. */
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

/* A sweep may remove the new directory as an orphan before it is locked, so this tries several times. */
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

int run_walk_begin(struct run_walk *walk, const char *run_dir, const char *container_id, struct error *error)
{
    int result = run_list(&walk->names_arena, run_dir, &walk->names, error);

    walk->run_dir = run_dir;
    walk->names = run_select(&walk->names_arena, walk->names, &(struct run_wanted){.container_id = container_id});
    return result;
}

struct run *run_walk_next(struct run_walk *walk)
{
    while (walk->names.count) {
        run_close(&walk->run);
        arena_free(&walk->run_arena);
        walk->names.count--;
        if (run_open(&walk->run_arena, walk->run_dir, *walk->names.items++, &walk->run, &(struct error){0}) == 0)
            return &walk->run;
    }
    run_close(&walk->run);
    return NULL;
}

void run_walk_close(struct run_walk *walk)
{
    run_close(&walk->run);
    arena_free(&walk->run_arena);
    arena_free(&walk->names_arena);
}

static int open_start_file(const struct run *run)
{
    return openat(run->dir, RUN_START_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

bool run_lock(struct run *run)
{
    uint64_t deadline = monotonic_ns() + SECOND;

    if (run->lock < 0)
        run->lock = open_start_file(run);
    if (run->lock < 0)
        return errno == ENOENT || errno == ELOOP;
    while (flock(run->lock, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK || monotonic_ns() > deadline)
            return false;
        sleep_ns(MILLISECOND);
    }
    return true;
}

void run_stop_holding(struct run *run)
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

    /* If the process still holds the lock after the pidfd was opened, its pid has not been reused. */
    return pidfd >= 0 && find_holder(start_file) == pid ? fd_take(&pidfd) : -1;
}
