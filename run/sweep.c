#include "run/sweep.h"

#include "base/file.h"
#include "bpf/pinned_restart.h"
#include "run/directory.h"
#include "run/finish.h"
#include "run/record.h"
#include "store/retention.h"

#include <errno.h>

static const char *membership_of(struct arena *arena, int pidfd)
{
    const char *pid = strstr(sys_read(arena, NULL, "/proc/self/fdinfo/%d", pidfd) ?: "", "Pid:");

    return pid ? sys_read(arena, NULL, "/proc/%ld/cgroup", strtol(pid + strlen("Pid:"), NULL, 10)) : NULL;
}

/* Stops the container's keepers whose /proc/PID/cgroup equals `membership`, one by one. NULL matches any. */
static void stop_keepers(const struct config *config, const char *container_id, const char *membership,
                         uint64_t deadline_ns)
{
    SCOPED_WALK(walk);

    run_walk_begin(&walk, config->run_dir, container_id, &(struct error){0});
    for (struct run *run; (run = run_walk_next(&walk));) {
        SCOPED_FD keeper = keeper_lock_open_holder(run);

        if (keeper < 0 || (membership && !same(membership, membership_of(run->arena, keeper))))
            continue;
        process_signal(keeper, SIGTERM);
        process_wait(keeper, deadline_ns);
    }
}

void sweep_stop_keepers(const struct config *config, const char *container_id)
{
    stop_keepers(config, container_id, NULL, 0);
}

void sweep_stop_keepers_beside(const struct config *config, uint64_t deadline_ns)
{
    SCOPED_ARENA(scratch);
    const char *own = sys_read(&scratch, NULL, "/proc/self/cgroup") ?: "";

    stop_keepers(config, NULL, own, 0);
    stop_keepers(config, NULL, own, deadline_ns);
}

static int finish_all_but(token_list spared, const struct config *config, const char *container_id,
                          const char *end_because, struct sweep *sweep, struct error *error)
{
    CLEANUP(reader_close) struct reader reader = reader_open();
    SCOPED_WALK(walk);
    size_t kept = 0;

    *sweep = (struct sweep){0};
    if (run_walk_begin(&walk, config->run_dir, container_id, error) < 0)
        return -1;
    each (name, walk.names)
        if (run_has_keeper(*name) || !tokens_contain(spared, run_token(*name)))
            walk.names.items[kept++] = *name;
    walk.names.count = kept;
    for (struct run *run; (run = run_walk_next(&walk));) {
        enum finish_result result = finish_run(config, &reader, run, (struct early_end){.reason = end_because});

        sweep->finished += result == FINISH_DONE;
        sweep->failed += result == FINISH_WAITING;
    }
    return 0;
}

int sweep_finish(const struct config *config, const char *container_id, const char *end_because, struct sweep *sweep,
                 struct error *error)
{
    return finish_all_but((token_list){0}, config, container_id, end_because, sweep, error);
}

int sweep_ended(const struct config *config, struct sweep *sweep, struct error *error)
{
    SCOPED_ARENA(scratch);
    token_list occupied = backends_list_occupied(&scratch, config);

    shared_restart_current_counters(config);
    SORT(occupied, token_compare);
    return finish_all_but(occupied, config, NULL, NULL, sweep, error);
}

/* The runs in the run_dir that was listed last. Nearly always there is only one run_dir. */
struct listing {
    struct arena arena;
    const char *run_dir;
    bool is_known;
    token_list tokens; /* sorted */
};

static void list_runs(struct listing *listing, const char *run_dir)
{
    struct error error;
    strings names;

    arena_free(&listing->arena);
    *listing = (struct listing){0};
    listing->run_dir = arena_strdup(&listing->arena, run_dir);
    listing->is_known = run_list(&listing->arena, run_dir, &names, &error) == 0;
    each (name, names)
        *PUSH(&listing->arena, &listing->tokens) = run_token(*name);
    SORT(listing->tokens, token_compare);
}

/* A run's directory is made before its sources attach. So a run is gone only if a listing from after that lacks it. */
static bool is_abandoned(void *context, const struct source_owner *owner)
{
    struct listing *listing = context;

    if (!same(listing->run_dir, owner->run_dir) || !tokens_contain(listing->tokens, owner->token))
        list_runs(listing, owner->run_dir);
    if (!listing->is_known || tokens_contain(listing->tokens, owner->token))
        return false;
    return directory_is_visible(owner->identity, owner->run_dir);
}

void sweep_abandoned(const struct config *config)
{
    struct listing listing = {0};

    sources_collect(config, is_abandoned, &listing);
    arena_free(&listing.arena);
}

struct foreign_runs {
    struct arena *arena;
    const char *own_run_dir;
    strings run_dirs;
    token_list tokens;
};

/* An abandoned_test that only lists the runs, and lets none be removed. */
static bool note_if_foreign(void *context, const struct source_owner *owner)
{
    struct foreign_runs *foreign = context;

    if (same(owner->run_dir, foreign->own_run_dir))
        return false;
    *PUSH(foreign->arena, &foreign->tokens) = owner->token;
    if (!strings_contain(foreign->run_dirs, owner->run_dir))
        *PUSH(foreign->arena, &foreign->run_dirs) = arena_strdup(foreign->arena, owner->run_dir);
    return false;
}

size_t sweep_end_foreign_runs(const struct config *config, const char *reason)
{
    SCOPED_ARENA(arena);
    CLEANUP(reader_close) struct reader reader = reader_open();
    struct foreign_runs foreign = {&arena, .own_run_dir = config->run_dir};
    struct error error;
    size_t ended = 0;

    sources_collect(config, note_if_foreign, &foreign);
    SORT(foreign.tokens, token_compare);
    each (run_dir, foreign.run_dirs) {
        SCOPED_WALK(walk);

        run_walk_begin(&walk, *run_dir, NULL, &error);
        for (struct run *run; (run = run_walk_next(&walk));) {
            if (run_has_keeper(run->name) || !tokens_contain(foreign.tokens, run_token(run->name)))
                continue;
            if (!run_lock_to_finish(run) || run_load(run, &reader.cache, &error) != LOAD_OK ||
                run->report.outcome != OUTCOME_RUNNING)
                continue;
            reader_refresh(&reader, run, (struct early_end){.reason = reason});
            ended += run->report.outcome != OUTCOME_RUNNING && run_save_checkpoint(run, &error) == 0;
        }
    }
    return ended;
}

int sweep_runs(const struct config *config, struct sweep *sweep, struct error *error)
{
    int result = sweep_finish(config, NULL, NULL, sweep, error);

    sweep_abandoned(config);
    shared_restart_current_counters(config);
    return result;
}

/* Removes nothing if the configuration has a mistake: a misspelt key may have been meant to keep reports longer. */
static struct retention retention(const struct config *config)
{
    if (!config_is_understood(config))
        return (struct retention){0};
    return (struct retention){config->max_reports, config->max_report_age_ns};
}

int sweep_all(const struct config *config, struct sweep *sweep, struct error *error)
{
    if (sweep_runs(config, sweep, error) < 0)
        return -1;

    SCOPED_FD store = dir_open(AT_FDCWD, config->report_dir);
    if (store < 0)
        return errno == ENOENT ? 0 : fail_errno(error, "%s", config->report_dir);
    sweep->pruned = retention_apply(store, retention(config), SIZE_MAX);
    return 0;
}

void sweep_reports_sometimes(const struct config *config)
{
    SCOPED_FD store = dir_open(AT_FDCWD, config->report_dir);

    if (store >= 0)
        retention_apply_sometimes(store, retention(config));
}
