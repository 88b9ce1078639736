#include "run/finish.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "run/directory.h"
#include "run/keeper_lock.h"
#include "run/record.h"
#include "store/store.h"

#include <signal.h>

/* With the wait for a lock, these keep poststop under five seconds. */
#define KEEPER_TIMEOUT (5 * SECOND / 2)
#define KILL_TIMEOUT SECOND

/* Into the store of this process's configuration: the run's own files must not choose a path for root to write. */
static int deliver(const struct config *config, const struct run *run, struct error *error)
{
    mode_t mode = (mode_t)config->report_mode;

    if (config->is_broken && !same(run->report_dir, config->report_dir))
        return fail(error, "the configuration has a mistake, which may hide its report_dir");

    SCOPED_FD store = store_open(config->report_dir, mode, error);
    if (store < 0)
        return -1;
    /* A keeper that was killed while it tidied up has left a better report than its files would give. */
    if (store_has(store, &run->report) || store_save(store, &run->report, mode, error) == 0)
        return 0;
    return fail_within(error, "%s", config->report_dir);
}

/* Removes a run that nobody will ever read. */
static bool load_or_discard(struct reader *reader, struct run *run)
{
    struct error error;

    switch (run_load(run, &reader->cache, &error)) {
    case LOAD_OK:
        return true;
    case LOAD_FAILED:
        log_warning("leaving a run that cannot be read: %s", error.message);
        break;
    case LOAD_DAMAGED:
        log_warning("removing a run that cannot be read: %s", error.message);
        run_remove(run);
        break;
    case LOAD_ABSENT:
        run_remove(run);
        break;
    }
    return false;
}

enum finish_result finish_run(const struct config *config, struct reader *reader, struct run *run, struct cut cut)
{
    struct error error;

    if (!run_lock_to_finish(run) || !load_or_discard(reader, run))
        return FINISH_NOTHING;
    /* The "oci-perf run" that started it looks for the report in its own store. */
    if (run->report.series && !same(run->report_dir, config->report_dir))
        return FINISH_NOTHING;
    reader_refresh(reader, run, cut);
    if (run->report.outcome == OUTCOME_RUNNING)
        return FINISH_NOTHING;

    /* The counts are safe in the checkpoint before the sources go, and in the report before the checkpoint goes. */
    bool is_saved = !meter_backend(&run->meter)->needs_keeper && run_save_checkpoint(run, &error) == 0;
    bool is_delivered = deliver(config, run, &error) == 0;
    if (is_saved || is_delivered)
        meter_detach(&run->meter);
    if (!is_delivered) {
        log_warning("%s; the counts stay in %s until \"oci-perf sweep\" can write them", error.message, run->path);
        return FINISH_WAITING;
    }
    run_remove(run);
    return FINISH_DONE;
}

void finish_stop_keeper(const struct run *run, int signal, uint64_t deadline)
{
    SCOPED_FD keeper = keeper_lock_open_holder(run);

    /* The keeper's sandbox hides a zombie's exit status from it, and a slow init may not reap the process in time. */
    if (keeper < 0 || process_signal_with(keeper, signal, process_zombie_status(&run->process)) < 0 ||
        process_wait(keeper, deadline))
        return;
    log_warning("the keeper of container %s is stuck; killing it", run->report.container.id);
    process_signal(keeper, SIGKILL);
    process_wait(keeper, deadline + KILL_TIMEOUT);
}

/* A keeper does this for itself. */
static void await_last_exit(struct run *run)
{
    uint64_t deadline = monotonic_ns() + EXIT_LAG;

    while (!meter_backend(&run->meter)->needs_keeper && !meter_is_empty(&run->meter) && monotonic_ns() < deadline)
        sleep_ns(MILLISECOND);
}

void finish_container(const struct config *config, const char *container_id)
{
    SCOPED_ARENA(arena);
    uint64_t deadline = monotonic_ns() + KEEPER_TIMEOUT;
    struct error error;
    strings names;

    if (run_list(&arena, config->run_dir, &names, &error) < 0)
        log_warning("%s", error.message);
    names = run_select(&arena, names, &(struct run_wanted){.container_id = container_id});
    each (name, names) {
        CLEANUP(run_close) struct run run = RUN_CLOSED;

        if (run_open(&arena, config->run_dir, *name, &run, &error) < 0)
            continue;
        CLEANUP(reader_close) struct reader reader = reader_open();
        reader.is_poststop = true;
        if (run_load(&run, &reader.cache, &error) == LOAD_OK) {
            if (!reader_finds_ended(&reader, &run))
                continue; /* the run of a restart, before this late poststop */
            finish_stop_keeper(&run, SIGTERM, deadline);
            await_last_exit(&run);
        }
        finish_run(config, &reader, &run,
                   (struct cut){.reason = "processes were still in its cgroup when the container was removed"});
    }
}

bool finish_amend(const struct config *config, const struct report *report)
{
    SCOPED_ARENA(arena);
    CLEANUP(reader_close) struct reader reader = reader_open();
    struct error error;
    strings names;

    run_list(&arena, config->run_dir, &names, &error);
    names = run_select(&arena, names, &(struct run_wanted){.container_id = report->container.id});
    each (name, names) {
        CLEANUP(run_close) struct run run = RUN_CLOSED;

        if (run_open(&arena, config->run_dir, *name, &run, &error) < 0 || !run_lock_to_finish(&run))
            continue;
        if (run_load(&run, &reader.cache, &error) != LOAD_OK || !same(run.report.run_id, report->run_id))
            continue;
        run.report = *report;
        return run_save_checkpoint(&run, &error) == 0;
    }
    return false;
}
