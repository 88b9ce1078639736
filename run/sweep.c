#include "run/sweep.h"

#include "base/file.h"
#include "report/retention.h"
#include "run/abandoned.h"
#include "run/directory.h"
#include "run/finish.h"
#include "run/keeper_lock.h"

#include <errno.h>

void sweep_stop_keepers(const struct config *config)
{
    SCOPED_ARENA(arena);
    struct error error;
    strings names;

    run_list(&arena, config->run_dir, &names, &error);
    each (name, names) {
        CLEANUP(run_close) struct run run = RUN_CLOSED;

        if (run_open(&arena, config->run_dir, *name, &run, &error) < 0)
            continue;
        SCOPED_FD keeper = keeper_lock_open_holder(&run);
        if (keeper >= 0)
            process_signal(keeper, SIGTERM);
    }
}

int sweep_unkept(const struct config *config, const char *end_because, struct sweep *sweep, struct error *error)
{
    SCOPED_ARENA(arena);
    CLEANUP(reader_close) struct reader reader = reader_open();
    strings names;

    *sweep = (struct sweep){0};
    if (run_list(&arena, config->run_dir, &names, error) < 0)
        return -1;
    each (name, names) {
        SCOPED_ARENA(scratch);
        CLEANUP(run_close) struct run run = RUN_CLOSED;

        if (run_open(&scratch, config->run_dir, *name, &run, error) < 0)
            continue;
        enum finish_result result = finish_run(config, &reader, &run, (struct cut){.reason = end_because});
        sweep->finished += result == FINISH_DONE;
        sweep->failed += result == FINISH_WAITING;
    }
    return 0;
}

int sweep_runs(const struct config *config, struct sweep *sweep, struct error *error)
{
    int result = sweep_unkept(config, NULL, sweep, error);

    abandoned_collect(config);
    return result;
}

static struct retention retention(const struct config *config)
{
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
