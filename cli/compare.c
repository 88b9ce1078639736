/* compare: several jobs, which take turns so that the machine's load falls on all alike. */
#include "base/clock.h"
#include "cli/judge.h"
#include "cli/profile_options.h"
#include "cli/selection.h"
#include "cli/sides.h"
#include "measure/launcher.h"
#include "measure/preflight.h"

#include <stdio.h>
#include <unistd.h>

/* With rules and without -r, the rounds are doubled until the rules are settled. */
enum { USUAL_ROUNDS = 10, MOST_ROUNDS = 10000 };

struct contest {
    struct cli *cli;
    struct launcher launcher;
    job_list jobs;
    struct comparison_request request;
    uint64_t warm_ups, rounds; /* that are planned */
    size_t rounds_done;
    uint64_t seed, started_ns, runs_done;
};

static void clear_progress(void)
{
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

/* A log gets a line for each round, and a terminal one that changes with each run. */
static void show_progress(const struct contest *contest, const char *stage, size_t place)
{
    SCOPED_ARENA(scratch);
    uint64_t runs_left = excess((contest->warm_ups + contest->rounds) * contest->jobs.count, contest->runs_done);
    uint64_t left_ns = contest->runs_done ? (monotonic_ns() - contest->started_ns) / contest->runs_done * runs_left : 0;
    const char *time =
        left_ns ? arena_printf(&scratch, ", about %s left", duration_format(&scratch, (left_ns / SECOND + 1) * SECOND))
                : "";

    clear_progress();
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "%s%s (Ctrl-C gives the result so far)", stage, time);
    else if (place == 0)
        log_notice("%s%s", stage, time);
}

/* A side gets no more runs after one that did not finish. */
static bool has_stopped(const struct job *job)
{
    return job->runs.count && !report_has_finished(&job->runs.items[job->runs.count - 1]);
}

static bool may_go_on(const struct contest *contest)
{
    size_t running = 0;

    each (job, contest->jobs)
        running += !has_stopped(job);
    return running > 1 && !contest->launcher.interrupted && !contest->request.unfinished;
}

static int run_side(struct contest *contest, struct job *job, bool is_warm_up)
{
    struct launcher *launcher = &contest->launcher;
    struct cli *cli = contest->cli;
    size_t before = job->runs.count;
    int status = launcher_run(launcher, job, NULL);

    if (status < 0 || launcher->interrupted)
        return MIN(status, 0);
    if (job->runs.count == before)
        job_add_skipped_run(cli, job, launcher_explain(launcher, job, status));
    job_discard_runs(cli, job, before + 1); /* those of --restart */
    if (!is_warm_up)
        job_store_runs(cli, job, before);
    if (has_stopped(job)) {
        const struct report *report = &job->runs.items[before];

        clear_progress();
        launcher_show_errors(launcher);
        log_warning("side %s: %s; it gets no more runs", job->side,
                    report->outcome == OUTCOME_SKIPPED
                        ? report->reason
                        : flaw_of_runs(cli->arena, (report_list){&job->runs.items[before], 1}));
    }
    return 0;
}

/* A round counts only if it is whole. Of a warm-up, only a run that failed counts; or all, if no round will follow. */
static int run_round(struct contest *contest, const char *stage, bool is_warm_up)
{
    size_t order[MOST_SIDES], before[MOST_SIDES], sides = contest->jobs.count;
    int result = 0;

    for (size_t i = 0; i < sides; i++)
        before[i] = contest->jobs.items[i].runs.count;
    round_order(contest->seed, contest->rounds_done, sides, order);
    for (size_t place = 0; place < sides && result == 0 && !contest->launcher.interrupted; place++) {
        struct job *job = &contest->jobs.items[is_warm_up ? place : order[place]];

        show_progress(contest, stage, place);
        result = has_stopped(job) ? 0 : run_side(contest, job, is_warm_up);
        contest->runs_done++;
    }
    clear_progress();

    bool is_whole = result == 0 && !contest->launcher.interrupted;
    bool counts = is_whole && (!is_warm_up || !may_go_on(contest));
    for (size_t i = 0; i < sides; i++) {
        struct job *job = &contest->jobs.items[i];

        if (!counts && !(is_whole && has_stopped(job)))
            job_discard_runs(contest->cli, job, before[i]);
        else if (is_warm_up)
            job_store_runs(contest->cli, job, before[i]);
    }
    contest->rounds_done += counts;
    return result;
}

static struct comparison judge(const struct contest *contest)
{
    side_list sides = {0};

    each (job, contest->jobs)
        sides_add(contest->cli->arena, &sides, job->runs);

    struct comparison comparison = comparison_make(contest->cli->arena, sides, contest->request);
    gate_judge(&comparison);
    return comparison;
}

/* A resource that the kernel does not account shows only once a container has run. */
static void stop_if_a_rule_is_unfit(struct contest *contest)
{
    struct comparison comparison = judge(contest);

    each (ruling, comparison.judgement.rulings)
        if (ruling->outcome == RULING_UNFIT && !comparison.judgement.unfinished && !contest->request.unfinished)
            contest->request.unfinished = arena_printf(
                contest->cli->arena, "the rounds were stopped for the rule '%s': %s", ruling->rule, ruling->detail);
}

static int run_rounds(struct contest *contest)
{
    struct arena *arena = contest->cli->arena;

    contest->started_ns = monotonic_ns();
    for (unsigned done = 0; done < contest->warm_ups && may_go_on(contest); done++)
        if (run_round(contest, arena_printf(arena, "warm-up %u of %u", done + 1, (unsigned)contest->warm_ups), true) <
            0)
            return -1;
    for (unsigned looks = 0; contest->rounds_done < contest->rounds && may_go_on(contest);) {
        if (run_round(contest,
                      arena_printf(arena, "round %zu of %u", contest->rounds_done + 1, (unsigned)contest->rounds),
                      false) < 0)
            return -1;
        if (contest->rounds_done == 2 && contest->rounds > 2)
            stop_if_a_rule_is_unfit(contest);
        if (contest->rounds_done < contest->rounds || !may_go_on(contest))
            continue;

        struct comparison comparison = judge(contest);
        if (gate_wants_more_rounds(&comparison, ++looks)) {
            log_notice("%zu rounds do not settle the rules, so there will be twice as many", contest->rounds_done);
            contest->rounds *= 2;
        }
    }
    return 0;
}

static int take_options(struct contest *contest, struct profile *profile)
{
    struct cli *cli = contest->cli;
    struct comparison_request *request = &contest->request;

    if (launcher_choose(&contest->launcher, cli) < 0 ||
        option_sides(&contest->launcher, contest->seed, &contest->jobs) < 0 || option_request(cli, request) < 0)
        return -1;
    /* So that each side has each place in a round equally often. */
    contest->rounds = (USUAL_ROUNDS + cli->operands.count - 1) / cli->operands.count * cli->operands.count;
    request->is_paired = true;
    request->looks = request->rules.count && !option(cli, "repeat") ? GATE_MOST_LOOKS : 1;

    const struct judgement *planned = judgement_planned(cli->arena, request, contest->jobs.count);
    each (job, contest->jobs) {
        job->looks = request->looks;
        job->judgement = planned;
    }
    if (option_number(cli, "repeat", 1, &contest->rounds) < 0 ||
        option_number(cli, "warmup", 0, &contest->warm_ups) < 0)
        return -1;
    if (contest->rounds > MOST_ROUNDS)
        return fail_usage(cli, "-r takes at most %d", MOST_ROUNDS);
    if (option_check_output(cli) < 0 || option_profile(cli, profile) < 0 || preflight_named(cli, profile) < 0) {
        cli->is_usage_error = true;
        return -1;
    }
    return preflight_rules(cli, profile, request->rules);
}

static void close_contest(struct contest *contest)
{
    launcher_close(&contest->launcher);
}

static int run(struct cli *cli)
{
    CLEANUP(close_contest)
    struct contest contest = {cli, LAUNCHER_CLOSED, .warm_ups = 1, .seed = clock_ns(CLOCK_REALTIME)};
    const struct format *format;
    struct profile profile;

    if (option_format(cli, "table", &format) < 0 || take_options(&contest, &profile) < 0 ||
        launcher_open(&contest.launcher, &profile) < 0)
        return -1;

    int result = run_rounds(&contest);
    if (!contest.rounds_done)
        return result < 0 ? -1 : fail(&cli->error, "interrupted before every side had run once, so there is no result");
    if (result < 0)
        contest.request.unfinished = arena_strdup(cli->arena, cli->error.message);
    else if (contest.launcher.interrupted)
        contest.request.unfinished = arena_printf(cli->arena, "the comparison was interrupted after %zu of %u rounds",
                                                  contest.rounds_done, (unsigned)contest.rounds);

    struct comparison comparison = judge(&contest);
    each (job, contest.jobs) {
        job->judgement = &comparison.judgement;
        job_store_runs(cli, job, 0);
    }
    return comparison_deliver(cli, format, &comparison) < 0 ? -1 : verdict_exit_status(gate_verdict(&comparison));
}

const struct command compare_command = {
    "compare",
    "'RUN-ARGUMENTS' 'RUN-ARGUMENTS'...",
    "run containers in turns, and say which is slower and why",
    "Each side is the arguments of \"podman run\" or \"docker run\", split as a shell does; --rm is implied.\n"
    "The sides take turns, and each is compared with the first. A rule fails if the change of the\n"
    "mean passes its limit and is significant. Ctrl-C gives the result so far, which is never a pass.\n"
    "Exit status: " GATE_STATUSES ".",
    "oci-perf compare 'app:1 ./bench' 'app:2 ./bench'\n"
    "oci-perf compare --fail-if 'task-clock>5%' --fail-if 'memory_anon_peak>512MiB' -o result.md app:1 app:2\n"
    "oci-perf compare '--cpus 1 app:1' '--cpus 2 app:1' '--cpus 4 app:1'",
    (const struct cli_option[]){{"repeat", 'r', "N", "N rounds; otherwise about 10, and with rules from 20 to 160"},
                                {"warmup", 0, "N", "N rounds first that do not count; 1 unless given"},
                                OPTION_FAIL_IF,
                                OPTIONS_PROFILE,
                                OPTION_LABEL,
                                {"title", 0, "TEXT", "what to call a side; give one for each, in order"},
                                OPTION_ATTRIBUTION,
                                OPTION_WITH_SETUP,
                                OPTION_FORMAT,
                                OPTION_JSON,
                                OPTION_OUTPUT,
                                OPTIONS_ENGINE,
                                {0}},
    run,
    .takes_sides = true,
    .engine_options_go = "inside a side's quotes",
    .is_gate = true};
