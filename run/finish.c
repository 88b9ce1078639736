#include "run/finish.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "run/directory.h"
#include "run/record.h"
#include "store/store.h"

/* With the wait for a lock, these keep poststop under five seconds. */
#define KEEPER_TIMEOUT (5 * SECOND / 2)
#define KILL_TIMEOUT SECOND

/* Uses this process's report_dir, because the run's own files must not choose a path for root to write. */
static int store_report(const struct config *config, const struct run *run, struct error *error)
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

/* Returns whether the run was loaded. Removes a run that no process will ever be able to read. */
static bool load_or_discard(struct reader *reader, struct run *run)
{
    struct error error;
    enum load_result result = run_load(run, &reader->cache, &error);

    if (result == LOAD_FAILED || result == LOAD_DAMAGED)
        log_warning("%s a run that cannot be read: %s", result == LOAD_FAILED ? "leaving" : "removing", error.message);
    if (result == LOAD_DAMAGED || result == LOAD_ABSENT)
        run_remove(run);
    return result == LOAD_OK;
}

enum finish_result finish_run(const struct config *config, struct reader *reader, struct run *run,
                              struct early_end early_end)
{
    struct error error;

    if (!run_lock_to_finish(run) || !load_or_discard(reader, run))
        return FINISH_NOTHING;
    /* The "oci-perf run" that started it looks for the report in its own store. */
    if (run->report.series && !same(run->report_dir, config->report_dir))
        return FINISH_NOTHING;
    reader->cache.wants_history = true;
    reader_refresh(reader, run, early_end);
    if (run->report.outcome == OUTCOME_RUNNING)
        return FINISH_NOTHING;

    /* The counts are safe in the checkpoint before the sources go, and in the report before the checkpoint goes. */
    bool is_saved = !meter_backend(&run->meter)->needs_keeper && run_save_checkpoint(run, &error) == 0;
    bool is_stored = store_report(config, run, &error) == 0;
    if (is_saved || is_stored)
        meter_detach(&run->meter);
    if (!is_stored) {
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

/* Waits for the kernel to take the dead process out of its cgroup. A keeper does its own waiting. */
static void await_last_exit(struct run *run)
{
    uint64_t deadline = monotonic_ns() + EXIT_LAG;

    while (!meter_backend(&run->meter)->needs_keeper && !meter_is_empty(&run->meter) && monotonic_ns() < deadline)
        sleep_ns(MILLISECOND);
}

void finish_container(const struct config *config, const char *container_id)
{
    SCOPED_WALK(walk);
    uint64_t deadline = monotonic_ns() + KEEPER_TIMEOUT;
    struct error error;

    if (run_walk_begin(&walk, config->run_dir, container_id, &error) < 0)
        log_warning("%s", error.message);
    for (struct run *run; (run = run_walk_next(&walk));) {
        CLEANUP(reader_close) struct reader reader = reader_open();

        reader.is_poststop = true;
        if (run_load(run, &reader.cache, &error) == LOAD_OK) {
            if (!reader_finds_ended(&reader, run))
                continue; /* the container was restarted before this poststop came */
            finish_stop_keeper(run, SIGTERM, deadline);
            await_last_exit(run);
        }
        finish_run(config, &reader, run,
                   (struct early_end){.reason = "processes were still in its cgroup when the container was removed"});
    }
}

bool finish_amend(const struct config *config, const struct report *report)
{
    CLEANUP(reader_close) struct reader reader = reader_open();
    SCOPED_WALK(walk);
    struct error error;

    run_walk_begin(&walk, config->run_dir, report->container.id, &error);
    for (struct run *run; (run = run_walk_next(&walk));) {
        if (run_lock_to_finish(run) && run_load(run, &reader.cache, &error) == LOAD_OK &&
            same(run->report.run_id, report->run_id)) {
            run->report = *report;
            return run_save_checkpoint(run, &error) == 0;
        }
    }
    return false;
}
