#include "measure/stack_rounds.h"

#include "base/clock.h"
#include "measure/jit_options.h"
#include "measure/stack_request.h"
#include "model/ending.h"

#include <math.h>

/* So many rounds are run that B's extra time comes to this, which gives 500 samples of it. */
#define WANTED_EXTRA_TIME SECOND
#define LONG_RUN (30 * SECOND)
enum { LEAST_ROUNDS = 2, MOST_ROUNDS = 10 };

struct sampled_side {
    struct job *side;
    struct job job; /* a copy, which gets the extra runs */
    label_list variables;
    int status; /* the engine's, in the last run */
    report_list finished;
};

typedef LIST(struct sampled_side) sampled_list;

static const struct finding *main_cause(const struct comparison *comparison, size_t side)
{
    const finding_list findings = comparison->slowdowns[side].findings;

    return findings.count && cause_has_culprit(findings.items->cause) ? findings.items : NULL;
}

static bool are_all_idle(const struct comparison *comparison)
{
    bool is_any_idle = false;

    for (size_t side = 1; side < comparison->sides.count; side++) {
        if (main_cause(comparison, side) && main_cause(comparison, side)->cause != CAUSE_IDLE)
            return false;
        is_any_idle |= main_cause(comparison, side) != NULL;
    }
    return is_any_idle;
}

static size_t rounds_needed(const struct comparison *comparison, size_t rounds_done)
{
    double wanted = LEAST_ROUNDS;

    for (size_t side = 0; side < comparison->sides.count; side++) {
        const struct finding *cause = main_cause(comparison, side);

        if (cause && cause->cause != CAUSE_IDLE)
            wanted = fmax(wanted, ceil(WANTED_EXTRA_TIME / cause->ns));
        if (cause && comparison->means[side].duration_ns > LONG_RUN && wanted == LEAST_ROUNDS)
            return 1;
    }
    return (size_t)fmin(wanted, (double)MIN(MOST_ROUNDS, MAX(rounds_done, LEAST_ROUNDS)));
}

/* A slower CPU is told from more work by sampling instructions too. */
static int make_request(struct context *context, const struct comparison *comparison, struct stack_request *request)
{
    const char *event = NULL;

    for (size_t side = 1; side < comparison->sides.count; side++)
        if (main_cause(comparison, side) && main_cause(comparison, side)->cause == CAUSE_SLOWER_CPU)
            event = report_find_count(&comparison->means[side], "instructions")->name;
    if (stack_request_make(context, event, request) < 0)
        return -1;
    request->counts_system_calls = request->removes_jit_files = true;
    return 0;
}

/* Returns whether the run finished. The values pass through the environment, where other users cannot read them. */
static bool run_once(struct launcher *launcher, struct sampled_side *sampled)
{
    struct arena *arena = launcher->context->arena;
    struct job *job = &sampled->job;
    label_list originals = {0};

    job->extra_options = (strings){0};
    each (variable, sampled->variables) {
        *PUSH(arena, &originals) = (struct label){variable->key, arena_strdup(arena, getenv(variable->key))};
        *PUSH(arena, &job->extra_options) = arena_printf(arena, "--env=%s", variable->key);
        setenv(variable->key, variable->value, true);
    }

    int status = sampled->status = launcher_run(launcher, job, NULL);
    each (original, originals)
        original->value ? setenv(original->key, original->value, true) : unsetenv(original->key);

    bool has_finished =
        status >= 0 && job->runs.count && report_has_finished(job->runs.items) && !launcher->interrupted;
    if (has_finished)
        *PUSH(arena, &sampled->finished) = *job->runs.items;
    job_discard_runs(launcher->context, job, 0);
    return has_finished;
}

/* Returns the side whose run did not finish, or NULL. */
static const struct sampled_side *run_rounds(struct launcher *launcher, sampled_list sides, size_t count)
{
    bool may_repeat = true;

    each (sampled, sides)
        sampled->finished = (report_list){0};
    for (size_t round = 0; round < count; round++) {
        for (size_t position = 0; position < sides.count; position++) {
            struct sampled_side *sampled = &sides.items[round % 2 ? sides.count - 1 - position : position];

            rounds_show_stage(
                arena_printf(launcher->context->arena, "extra round %zu of %zu, with stacks", round + 1, count),
                position);
            if (run_once(launcher, sampled))
                continue;
            /* Python 3.12 with perf maps now and then crashes as it exits. */
            if (!may_repeat || launcher->interrupted || !run_once(launcher, sampled))
                return sampled;
            may_repeat = false;
        }
    }
    return NULL;
}

bool stack_rounds_run(struct rounds *rounds, const struct comparison *comparison, bool always)
{
    struct launcher *launcher = &rounds->launcher;
    struct context *context = launcher->context;
    struct stack_request request;
    sampled_list sides = {0};

    for (size_t i = 0; i < rounds->jobs.count; i++)
        if ((i == 0 || always || main_cause(comparison, i)) && !side_unfinished_run(&comparison->sides.items[i]))
            PUSH(context->arena, &sides)->side = &rounds->jobs.items[i];
    if (sides.count < 2)
        return false;
    if (make_request(context, comparison, &request) < 0) {
        log_warning("there are no stacks to name a function: %s", context->error->message);
        return false;
    }
    each (sampled, sides) {
        sampled->job = *sampled->side;
        sampled->job.runs = (report_list){0};
        sampled->job.stacks = &request;
        sampled->variables = jit_variables(launcher, sampled->side, are_all_idle(comparison));
    }

    size_t count = request.runs = rounds_needed(comparison, rounds->done);
    const struct sampled_side *failed = run_rounds(launcher, sides, count);
    /* node, for one, does not start if it cannot write its map. */
    if (failed && !launcher->interrupted) {
        rounds_clear_progress();
        log_warning("side %s failed with exit status %d once perf maps were on, so functions of Java, node and Python "
                    "get no names",
                    failed->job.side, failed->status);
        each (sampled, sides)
            sampled->variables.count = 0;
        request.removes_jit_files = false;
        failed = run_rounds(launcher, sides, count);
    }
    rounds_clear_progress();
    if (launcher->interrupted)
        log_notice("the extra rounds were interrupted, so there may be too few stacks to name a culprit");
    else if (failed)
        log_warning("side %s failed with exit status %d in an extra round", failed->job.side, failed->status);
    each (sampled, sides) {
        struct report *last = &sampled->side->runs.items[sampled->side->runs.count - 1];

        last->stack_rounds.count = sampled->finished.count;
        last->stack_rounds.tables = mean_stack_tables(context->arena, sampled->finished);
        job_store_runs(context, sampled->side, sampled->side->runs.count - 1);
    }
    return true;
}
