#include "measure/job.h"

#include "base/clock.h"
#include "query/latest.h"
#include "run/finish.h"
#include "store/store.h"

#include <unistd.h>

void job_describe_run(struct arena *arena, const struct job *job, struct report *report)
{
    report->series = job->series;
    report->title = job->title;
    report->side = job->side;
    report->interim_tests = job->interim_tests;
    report->labels = job->labels;
    report->options = run_options_with_effect(arena, &job->shown);
    report->knows_options = true;
}

/* NULL if a running container has the name, so that commands still find that container by it. */
static const char *name_for_skipped_run(struct context *context, const struct job *job)
{
    const char *name = run_option_value(&job->shown, "--name");
    struct latest latest;

    if (name && query_latest_named(context->arena, context->config, name, &latest, &(struct error){0}) == 0 &&
        latest.runs.items->outcome == OUTCOME_RUNNING && same(latest.runs.items->container.name, name))
        return NULL;
    return name;
}

void job_add_skipped_run(struct context *context, struct job *job, const char *reason)
{
    uint64_t now = clock_ns(CLOCK_REALTIME);
    const char *id =
        arena_printf(context->arena, "%016llx", (unsigned long long)hash_bytes(HASH_SEED, &now, sizeof now));
    struct report *report = PUSH(context->arena, &job->runs);

    *report = (struct report){
        .container = {id, name_for_skipped_run(context, job), job->shown.job.count ? job->shown.job.items[0] : NULL},
        .run_id = id,
        .reason = reason,
        .outcome = OUTCOME_SKIPPED,
        .started = now,
        .ended = now};
    job_describe_run(context->arena, job, report);
}

void job_store_runs(struct context *context, struct job *job, size_t first)
{
    const struct config *config = context->config;

    for (size_t i = first; i < job->runs.count; i++) {
        struct report *report = &job->runs.items[i];
        struct error error;

        report->judgement = job->judgement;
        if (store_deliver(config->report_dir, report, (mode_t)config->report_mode, &error) == 0)
            continue;

        bool is_waiting = finish_amend(config, report);
        if (!context->has_fallen_short)
            log_warning("the run is not stored: %s%s", error.message,
                        is_waiting ? "; make room, and run \"oci-perf sweep\" before the next boot" : "");
        context->has_fallen_short = true;
    }
}

void job_discard_runs(struct context *context, struct job *job, size_t first)
{
    for (; job->runs.count > first; job->runs.count--)
        unlink(arena_printf(context->arena, "%s/%s", context->config->report_dir,
                            store_name(context->arena, &job->runs.items[job->runs.count - 1])));
}
