#include "measure/rounds.h"

#include "base/clock.h"
#include "model/ending.h"

#include <stdio.h>
#include <unistd.h>

void rounds_clear_progress(void)
{
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

void rounds_show_stage(const char *stage, size_t position)
{
    rounds_clear_progress();
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "%s (Ctrl-C gives the result so far)", stage);
    else if (position == 0)
        log_notice("%s", stage);
}

static void show_progress(const struct rounds *rounds, const char *stage, size_t position)
{
    SCOPED_ARENA(scratch);
    uint64_t runs_left = excess((rounds->warm_ups + rounds->planned) * rounds->jobs.count, rounds->runs_done);
    uint64_t left_ns = rounds->runs_done ? (monotonic_ns() - rounds->started_ns) / rounds->runs_done * runs_left : 0;
    const char *time =
        left_ns ? arena_printf(&scratch, ", about %s left", duration_format(&scratch, (left_ns / SECOND + 1) * SECOND))
                : "";

    rounds_show_stage(arena_printf(&scratch, "%s%s", stage, time), position);
}

/* A side gets no more runs after one that did not finish. */
static bool has_stopped(const struct job *job)
{
    return job->runs.count && !report_has_finished(&job->runs.items[job->runs.count - 1]);
}

static bool may_go_on(const struct rounds *rounds)
{
    size_t running = 0;

    each (job, rounds->jobs)
        running += !has_stopped(job);
    return running > 1 && !rounds->launcher.interrupted && !rounds->request.unfinished;
}

static int run_side(struct rounds *rounds, struct job *job, bool is_warm_up)
{
    struct launcher *launcher = &rounds->launcher;
    struct context *context = rounds->launcher.context;
    size_t before = job->runs.count;
    int status = launcher_run(launcher, job, NULL);

    if (status < 0 || launcher->interrupted)
        return MIN(status, 0);
    if (job->runs.count == before)
        job_add_skipped_run(context, job, launcher_explain(launcher, job, status));
    job_discard_runs(context, job, before + 1); /* those of --restart */
    if (!is_warm_up)
        job_store_runs(context, job, before);
    if (has_stopped(job)) {
        const struct report *report = &job->runs.items[before];

        rounds_clear_progress();
        launcher_show_errors(launcher);
        log_warning("side %s: %s; it gets no more runs", job->side,
                    report->outcome == OUTCOME_SKIPPED
                        ? report->reason
                        : arena_printf(context->arena, "a run %s", unfinished_shown(context->arena, report)));
    }
    return 0;
}

/* A round counts only if it is whole. Of a warm-up, only a run that failed counts; or all, if no round will follow. */
static int run_round(struct rounds *rounds, const char *stage, bool is_warm_up)
{
    size_t order[MOST_SIDES], before[MOST_SIDES], sides = rounds->jobs.count;
    int result = 0;

    for (size_t i = 0; i < sides; i++)
        before[i] = rounds->jobs.items[i].runs.count;
    round_order(rounds->seed, rounds->done, sides, order);
    for (size_t position = 0; position < sides && result == 0 && !rounds->launcher.interrupted; position++) {
        struct job *job = &rounds->jobs.items[is_warm_up ? position : order[position]];

        show_progress(rounds, stage, position);
        result = has_stopped(job) ? 0 : run_side(rounds, job, is_warm_up);
        rounds->runs_done++;
    }
    rounds_clear_progress();

    bool is_whole = result == 0 && !rounds->launcher.interrupted;
    bool counts = is_whole && (!is_warm_up || !may_go_on(rounds));
    for (size_t i = 0; i < sides; i++) {
        struct job *job = &rounds->jobs.items[i];

        if (!counts && !(is_whole && has_stopped(job)))
            job_discard_runs(rounds->launcher.context, job, before[i]);
        else if (is_warm_up)
            job_store_runs(rounds->launcher.context, job, before[i]);
    }
    rounds->done += counts;
    return result;
}

struct comparison rounds_judge(const struct rounds *rounds)
{
    side_list sides = {0};

    each (job, rounds->jobs)
        sides_add(rounds->launcher.context->arena, &sides, job->runs);

    struct comparison comparison = comparison_make(rounds->launcher.context->arena, sides, rounds->request);
    gate_judge(&comparison);
    return comparison;
}

/* A resource that the kernel does not account shows only once a container has run. */
static void stop_if_a_rule_is_unfit(struct rounds *rounds)
{
    struct comparison comparison = rounds_judge(rounds);

    each (ruling, comparison.judgement.rulings)
        if (ruling->outcome == RULING_UNFIT && !comparison.judgement.unfinished && !rounds->request.unfinished)
            rounds->request.unfinished =
                arena_printf(rounds->launcher.context->arena, "the rounds were stopped for the rule '%s': %s",
                             ruling->rule, ruling->detail);
}

int rounds_run(struct rounds *rounds)
{
    struct arena *arena = rounds->launcher.context->arena;

    rounds->started_ns = monotonic_ns();
    for (unsigned done = 0; done < rounds->warm_ups && may_go_on(rounds); done++)
        if (run_round(rounds, arena_printf(arena, "warm-up %u of %u", done + 1, (unsigned)rounds->warm_ups), true) < 0)
            return -1;
    for (unsigned interim_tests = 0; rounds->done < rounds->planned && may_go_on(rounds);) {
        if (run_round(rounds, arena_printf(arena, "round %zu of %u", rounds->done + 1, (unsigned)rounds->planned),
                      false) < 0)
            return -1;
        if (rounds->done == 2 && rounds->planned > 2)
            stop_if_a_rule_is_unfit(rounds);
        if (rounds->done < rounds->planned || !may_go_on(rounds))
            continue;

        struct comparison comparison = rounds_judge(rounds);
        if (gate_wants_more_rounds(&comparison, ++interim_tests)) {
            log_notice("%zu rounds do not settle the rules, so there will be twice as many", rounds->done);
            rounds->planned *= 2;
        }
    }
    return 0;
}
