#include "run/live.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "run/refresh.h"

#include <errno.h>
#include <signal.h>

/* The state comes first in the file, so the keeper can be found without parsing the report. */
static bool ask_keeper(struct run *run)
{
    SCOPED_ARENA(scratch);
    const char *start = sys_read(&scratch, NULL, "%s/start.json", run->path),
               *end = start ? strstr(start, "\"started_ns\"") : NULL;
    const struct json *root = NULL;

    if (end)
        json_parse(&scratch, start, (size_t)(end - start), &root, &(struct error){0});
    run->keeper = (pid_t)json_get_u64(json_get(root, "state"), "keeper");
    run->pid_namespace = json_get_u64(json_get(root, "state"), "pid_namespace");

    SCOPED_FD keeper = run_open_keeper(run);
    return keeper >= 0 && process_signal(keeper, SIGUSR1) == 0;
}

/* Loads the run, again and again until its reading is from `asked_at` or later. */
static int load_fresh(struct run *run, uint64_t asked_at, uint64_t deadline, struct error *error)
{
    for (uint64_t pause = 100 * MICROSECOND;; pause = MIN(pause * 2, 50 * MILLISECOND)) {
        if (run_load(run, error) < 0)
            return -1;
        if (run->report.outcome != OUTCOME_RUNNING || run->started_ns + run->report.duration_ns >= asked_at ||
            monotonic_ns() >= deadline || !run_is_held(run))
            return 0;
        sleep_ns(pause);
    }
}

static int view(struct survey *survey, struct run *run, uint64_t asked_at, uint64_t deadline, struct error *error)
{
    if (run_is_held(run)) {
        if (load_fresh(run, asked_at, deadline, error) == 0)
            return 0;
        error->code = ENOENT; /* it is just starting, or has just ended */
        return -1;
    }
    if (!run_lock(run))
        return run_load(run, error);
    if (run_load(run, error) < 0)
        return -1;
    run_refresh(survey, run, NULL);
    return 0;
}

int live_reports(struct arena *arena, const struct config *config, struct live_options options, report_list *reports,
                 struct error *error)
{
    const char *prefix = options.container_id ? run_prefix(arena, options.container_id) : "";
    uint64_t now = monotonic_ns();
    struct error problem;
    strings names;

    if (run_list(arena, config->run_dir, &names, error) < 0)
        return -1;

    /* All are asked first, so that they work at the same time. */
    bool *asked = NEW(arena, bool, names.count);
    for (size_t i = 0; options.patience_ns && i < names.count; i++) {
        CLEANUP(run_close) struct run run = RUN_CLOSED;

        asked[i] = starts_with(names.items[i], prefix) && run_has_keeper(names.items[i]) &&
                   run_open(arena, config->run_dir, names.items[i], &run, &problem) == 0 && ask_keeper(&run);
    }

    CLEANUP(survey_end) struct survey survey;
    survey_begin(&survey);
    for (size_t i = 0; i < names.count; i++) {
        CLEANUP(run_close) struct run run = RUN_CLOSED;

        if (!starts_with(names.items[i], prefix))
            continue;
        if (run_open(arena, config->run_dir, names.items[i], &run, &problem) == 0 &&
            view(&survey, &run, asked[i] ? now : 0, now + options.patience_ns, &problem) == 0)
            *PUSH(arena, reports) = run.report;
        else if (problem.code != ENOENT)
            log_warning("skipping %s", problem.message);
    }
    return 0;
}
