#include "run/sweep.h"

#include "base/file.h"
#include "bpf/pinned_restart.h"
#include "run/abandoned.h"
#include "run/directory.h"
#include "run/finish.h"
#include "run/keeper_lock.h"
#include "source/registry.h"
#include "store/retention.h"

#include <errno.h>

static const char *membership_of(struct arena *arena, int pidfd)
{
    const char *pid = strstr(sys_read(arena, NULL, "/proc/self/fdinfo/%d", pidfd) ?: "", "Pid:");

    return pid ? sys_read(arena, NULL, "/proc/%ld/cgroup", strtol(pid + strlen("Pid:"), NULL, 10)) : NULL;
}

/*
 * Those of that container, and whose /proc/PID/cgroup is `membership`; NULL stands for any. Each is waited for before
 * the next is told.
 */
static void stop_keepers(const struct config *config, const char *container_id, const char *membership,
                         uint64_t deadline_ns)
{
    SCOPED_ARENA(arena);
    struct error error;
    strings names;

    run_list(&arena, config->run_dir, &names, &error);
    names = run_select(&arena, names, &(struct run_wanted){.container_id = container_id});
    each (name, names) {
        SCOPED_ARENA(scratch);
        CLEANUP(run_close) struct run run = RUN_CLOSED;

        if (run_open(&scratch, config->run_dir, *name, &run, &error) < 0)
            continue;
        SCOPED_FD keeper = keeper_lock_open_holder(&run);
        if (keeper < 0 || (membership && !same(membership, membership_of(&scratch, keeper))))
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
    SCOPED_ARENA(arena);
    CLEANUP(reader_close) struct reader reader = reader_open();
    strings names;

    *sweep = (struct sweep){0};
    if (run_list(&arena, config->run_dir, &names, error) < 0)
        return -1;
    names = run_select(&arena, names, &(struct run_wanted){.container_id = container_id});
    each (name, names) {
        SCOPED_ARENA(scratch);
        CLEANUP(run_close) struct run run = RUN_CLOSED;

        if (!run_has_keeper(*name) && tokens_contain(spared, run_token(*name)))
            continue;
        if (run_open(&scratch, config->run_dir, *name, &run, error) < 0)
            continue;
        enum finish_result result = finish_run(config, &reader, &run, (struct cut){.reason = end_because});
        sweep->finished += result == FINISH_DONE;
        sweep->failed += result == FINISH_WAITING;
    }
    return 0;
}

int sweep_unkept(const struct config *config, const char *container_id, const char *end_because, struct sweep *sweep,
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

int sweep_runs(const struct config *config, struct sweep *sweep, struct error *error)
{
    int result = sweep_unkept(config, NULL, NULL, sweep, error);

    abandoned_collect(config);
    shared_restart_current_counters(config);
    return result;
}

/* A misspelt key may be one that was meant to keep reports longer. */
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
