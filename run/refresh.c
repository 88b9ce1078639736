#include "run/refresh.h"

#include "base/clock.h"
#include "base/file.h"
#include "run/finish.h"

#include <errno.h>

void survey_begin(struct survey *survey)
{
    *survey = (struct survey){.pid_namespace = pid_namespace(), .shared = SHARED_CLOSED};
    survey->boot_id = boot_id(&survey->arena);
}

void survey_end(struct survey *survey)
{
    shared_close(&survey->shared);
    arena_free(&survey->arena);
}

const struct shared *survey_shared(struct survey *survey, const struct run *run)
{
    /* A load that is newer than the one in hand may have come since. */
    if (!same(survey->shared_dir, run->bpf_dir) || run->instance > survey->shared.info.instance) {
        shared_close(&survey->shared);
        survey->shared_dir = arena_strdup(&survey->arena, run->bpf_dir);
        survey->shared_error.code = ENOENT;
        if (shared_open(&survey->shared, run->bpf_dir, &survey->shared_error) == 0)
            shared_flush(&survey->shared);
    }
    return survey->shared.accounts >= 0 && survey->shared.info.instance == run->instance ? &survey->shared : NULL;
}

bool survey_finds_dead(const struct survey *survey, const struct run *run)
{
    return !same(run->boot_id, survey->boot_id) ||
           (run->pid_namespace == survey->pid_namespace && !process_is_alive(&run->process));
}

static bool cgroup_is_empty(const struct run *run)
{
    struct error error;
    SCOPED_FD fd = cgroup_open(&run->cgroup, &error);

    return fd < 0 ? error.code == ENOENT : !cgroup_is_populated(fd, run->cgroup.version);
}

static void refresh_shared(struct survey *survey, struct run *run, const char *end_because)
{
    const struct shared *shared = survey_shared(survey, run);
    bool ended = survey_finds_dead(survey, run) && cgroup_is_empty(run), multiplexed = false;
    uint64_t last_seen, before = run->report.duration_ns;
    struct error error;

    if (shared && ended)
        shared_flush(shared); /* it may have ended since the survey began */
    if (!shared || shared_read(shared, run->cgroup.id, run->token, run->tallies, &last_seen, &error) < 0) {
        /* One who cannot see the maps, as from inside a container, must not take them for gone. */
        if (run->pid_namespace == survey->pid_namespace && (shared ? error : survey->shared_error).code == ENOENT)
            run_conclude(run, "the shared backend was unloaded or replaced; the counts are those last saved");
        return;
    }

    /* A container ends when its last task leaves the CPU, however much later that is noticed, or if it cannot be. */
    bool surely_runs = !ended && run->pid_namespace == survey->pid_namespace;
    uint64_t until = surely_runs ? monotonic_ns() : MAX(last_seen, run->started_ns);
    measure_apply(run->arena, &run->report, run->sources, run->tallies, until - run->started_ns, NULL);
    if (ended || end_because) {
        run_conclude(run, ended ? NULL : end_because);
        return;
    }

    /* Readers do for the timeline what a keeper would; and an estimate, once shown, must not be made anew. */
    uint64_t step = MIN(run->report.timeline.step_ns, MINUTE);
    each (tally, run->tallies)
        multiplexed |= tally->count.running_ns < tally->count.enabled_ns;
    if (multiplexed || run->report.duration_ns / step != before / step)
        run_save_checkpoint(run, &error);
}

void run_refresh(struct survey *survey, struct run *run, const char *end_because)
{
    if (run->report.outcome != OUTCOME_RUNNING)
        return;
    if (!same(run->boot_id, survey->boot_id)) {
        run_conclude(run, "the machine was restarted; the counts are those last saved");
        return;
    }
    if (run->backend == BACKEND_SHARED)
        refresh_shared(survey, run, end_because);
    else
        run_conclude(run, "its keeper was killed; the counts are those of its last checkpoint");
    measure_host(run->arena, &run->report);
}
