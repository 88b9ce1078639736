#include "run/finish.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "report/store.h"
#include "run/refresh.h"

#include <errno.h>
#include <signal.h>
#include <sys/file.h>

/* With the wait for a lock, these keep poststop under five seconds. */
#define PATIENCE_WITH_KEEPER (5 * SECOND / 2)
#define PATIENCE_AFTER_KILL SECOND

void run_conclude(struct run *run, const char *partial_because)
{
    run->report.reason = partial_because ?: run->late;
    run->report.outcome = run->report.reason ? OUTCOME_PARTIAL : OUTCOME_COMPLETE;
}

static int deliver(const struct run *run, const char *report_dir, struct error *error)
{
    SCOPED_FD store = store_open(report_dir, run->report_mode, error);

    if (store < 0)
        return -1;
    /* A keeper that was killed while it tidied up has left a better report than its files would give. */
    if (store_has(store, &run->report) || store_save(store, &run->report, run->report_mode, error) == 0)
        return 0;
    return fail_within(error, "%s", report_dir);
}

/* Returns 1 if it wrote a report, 0 if the run goes on or has none, and -1 if the report must wait. */
static int finish(const struct config *config, struct survey *survey, struct run *run, const char *end_because)
{
    struct error error;

    /* Held to the end, so that a hook which has just created the directory does not go on using it. */
    if (flock(run->dir, LOCK_SH | LOCK_NB) < 0 || !run_lock(run))
        return 0;
    if (run_load(run, &error) < 0) {
        if (error.code != ENOENT)
            log_warning("%s a run that cannot be read: %s", error.code ? "leaving" : "removing", error.message);
        if (!error.code || error.code == ENOENT)
            run_remove(run);
        return 0;
    }
    run_refresh(survey, run, end_because);
    if (run->report.outcome == OUTCOME_RUNNING)
        return 0;
    measure_host(run->arena, &run->report);

    /* The counts are safe in the checkpoint before the account goes, and in the report before the checkpoint goes. */
    const struct shared *shared = run->backend == BACKEND_SHARED ? survey_shared(survey, run) : NULL;
    bool saved = shared && run_save_checkpoint(run, &error) == 0;
    bool delivered = deliver(run, run->report_dir, &error) == 0 ||
                     (!same(run->report_dir, config->report_dir) && deliver(run, config->report_dir, &error) == 0);
    if (shared && (saved || delivered))
        shared_unregister(shared, run->cgroup.id, run->token);
    if (!delivered) {
        log_warning("%s; the counts stay in %s until \"oci-perf sweep\" can write them", error.message, run->path);
        return -1;
    }
    run_remove(run);
    return 1;
}

static void stop_keeper(const struct run *run, uint64_t deadline)
{
    SCOPED_FD keeper = run_open_keeper(run);

    if (keeper < 0 || process_signal(keeper, SIGTERM) < 0 || process_wait(keeper, deadline))
        return;
    log_warning("the keeper of container %s is stuck; killing it", run->report.container.id);
    process_signal(keeper, SIGKILL);
    process_wait(keeper, deadline + PATIENCE_AFTER_KILL);
}

void finish_container(const struct config *config, const char *container_id)
{
    SCOPED_ARENA(arena);
    uint64_t deadline = monotonic_ns() + PATIENCE_WITH_KEEPER;
    const char *prefix = run_prefix(&arena, container_id);
    struct error error;
    strings names;

    if (run_list(&arena, config->run_dir, &names, &error) < 0)
        log_warning("%s", error.message);
    each (name, names) {
        CLEANUP(run_close) struct run run = RUN_CLOSED;

        if (!starts_with(*name, prefix) || run_open(&arena, config->run_dir, *name, &run, &error) < 0)
            continue;
        CLEANUP(survey_end) struct survey survey;
        survey_begin(&survey);
        if (run_load(&run, &error) == 0) {
            if (!survey_finds_dead(&survey, &run))
                continue; /* the run of a restart, before this late poststop */
            stop_keeper(&run, deadline);
        }
        finish(config, &survey, &run, "processes were still in its cgroup when the container was removed");
    }
}

static int finish_all(const struct config *config, const char *end_because, struct sweep *sweep, struct error *error)
{
    SCOPED_ARENA(arena);
    CLEANUP(survey_end) struct survey survey;
    strings names;

    survey_begin(&survey);
    *sweep = (struct sweep){0};
    if (run_list(&arena, config->run_dir, &names, error) < 0)
        return -1;
    each (name, names) {
        SCOPED_ARENA(scratch);
        CLEANUP(run_close) struct run run = RUN_CLOSED;
        int result = run_open(&scratch, config->run_dir, *name, &run, error) < 0
                         ? 0
                         : finish(config, &survey, &run, end_because);

        sweep->finished += result > 0;
        sweep->failed += result < 0;
    }
    return 0;
}

int finish_orphans(const struct config *config, struct sweep *sweep, struct error *error)
{
    return finish_all(config, NULL, sweep, error);
}

int finish_shared(const struct config *config, struct sweep *sweep, struct error *error)
{
    return finish_all(config, "the shared backend was stopped while the container ran", sweep, error);
}

static struct retention retention(const struct config *config)
{
    return (struct retention){config->max_reports, config->max_report_age_ns};
}

int finish_sweep(const struct config *config, struct sweep *sweep, struct error *error)
{
    if (finish_orphans(config, sweep, error) < 0)
        return -1;

    SCOPED_FD store = dir_open(AT_FDCWD, config->report_dir);
    if (store < 0)
        return errno == ENOENT ? 0 : fail_errno(error, "%s", config->report_dir);
    sweep->pruned = store_prune(store, retention(config), SIZE_MAX);
    return 0;
}

void finish_prune(const struct config *config)
{
    SCOPED_FD store = dir_open(AT_FDCWD, config->report_dir);

    if (store >= 0)
        store_prune_sometimes(store, retention(config));
}
