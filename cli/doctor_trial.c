#include "cli/doctor_trial.h"

#include "base/file.h"
#include "engine/trial.h"
#include "measure/docker_hold.h"
#include "query/query.h"
#include "store/store.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define REPORT_TIMEOUT (5 * SECOND)
#define REPORT_PERIOD (20 * MILLISECOND)

/* The files go in report_dir, since /tmp may be noexec, or private to a daemon. */
static int make_files(struct trial *trial, const struct config *config, struct error *error)
{
    struct arena *arena = trial->arena;
    SCOPED_FD store = store_open(config->report_dir, (mode_t)config->report_mode, error);
    char *directory = arena_printf(arena, "%s/.oci-perf-doctor-XXXXXX", config->report_dir);
    struct text program = docker_hold_program(arena);

    if (store < 0)
        return -1;
    trial->directory = mkdtemp(directory);
    if (!trial->directory)
        return fail_errno(error, "cannot write in %s", config->report_dir);
    trial->name = strrchr(directory, '.') + 1;
    trial->rootfs = arena_printf(arena, "%s/rootfs", directory);

    SCOPED_FD rootfs = dir_ensure(trial->rootfs, 0755, error);
    return rootfs < 0
               ? -1
               : file_replace(rootfs, basename(TRIAL_PROGRAM), &program, (struct file_options){.mode = 0755}, error);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    (void)status, (void)kind, (void)position;
    remove(path);
    return 0;
}

/* The hook records a run before the container starts, so only the run's end needs waiting for. */
static const struct report *await_report(struct arena *arena, const struct config *config, const char *id)
{
    uint64_t deadline = monotonic_ns() + REPORT_TIMEOUT;
    report_list found = {0};
    struct error error;

    while (query_collect(arena, config, &(struct query){.container = id}, 1, &found, &error) == 0 && found.count) {
        if (found.items->outcome != OUTCOME_RUNNING || monotonic_ns() > deadline)
            return found.items;
        sleep_ns(REPORT_PERIOD);
        found = (report_list){0};
    }
    return NULL;
}

static enum trial_result judge(const struct report *report, struct error *why)
{
    bool has_count = !report->events.count;

    each (event, report->events)
        has_count |= status_has_value(event->status);
    if (report->outcome != OUTCOME_SKIPPED && has_count)
        return TRIAL_COUNTED;

    const char *event_reason = report->events.count ? report->events.items->reason : NULL;
    error_set(why, "%s", report->reason ?: event_reason ?: "it has no count");
    return TRIAL_SKIPPED;
}

static enum trial_result try_engine(struct trial *trial, const struct engine *engine,
                                    const struct integration *integration, const struct config *config,
                                    struct error *why)
{
    struct arena *arena = trial->arena;

    if (make_files(trial, config, why) < 0)
        return TRIAL_NOT_STARTED;

    bool has_run = engine->run_trial(trial, integration, why) == 0;
    const struct report *report = trial->id ? await_report(arena, config, trial->id) : NULL;
    if (!report)
        return has_run ? TRIAL_UNSEEN : TRIAL_NOT_STARTED;
    unlink(arena_printf(arena, "%s/%s", config->report_dir, store_name(arena, report)));
    return judge(report, why);
}

enum trial_result doctor_trial(struct arena *arena, const struct engine *engine, const struct integration *integration,
                               const struct config *config, struct error *why)
{
    enum { OPEN_DIRECTORIES = 8 };
    struct trial trial = {.arena = arena};
    sigset_t terminating, before;

    /* These signals wait until the trial has been removed. The engine gets the terminal's signals directly. */
    sigemptyset(&terminating);
    sigaddset(&terminating, SIGINT);
    sigaddset(&terminating, SIGTERM);
    sigaddset(&terminating, SIGHUP);
    sigprocmask(SIG_BLOCK, &terminating, &before);

    enum trial_result result = try_engine(&trial, engine, integration, config, why);
    if (trial.directory)
        nftw(trial.directory, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return result;
}
