/* compare: several jobs, which take turns so that the machine's load falls on all alike. */
#include "base/child.h"
#include "base/clock.h"
#include "cli/diff.h"
#include "cli/launcher.h"
#include "cli/preflight.h"
#include "cli/profile_options.h"
#include "cli/selection.h"
#include "compare/gate.h"

#include <stdio.h>
#include <unistd.h>

enum { EXIT_REGRESSION = 1, EXIT_CANNOT_JUDGE = 3 };
/* Without -r, the rounds are doubled while a rule is undecided. */
enum { USUAL_ROUNDS = 10, MOST_SIDES = 26, MOST_ROUNDS = 10000 };

struct contest {
    struct cli *cli;
    struct launcher launcher;
    LIST(struct job) jobs;
    struct comparison_request request;
    uint64_t warm_ups, rounds; /* that are planned */
    size_t rounds_done;
    uint64_t seed, started_ns, runs_done;
    bool has_failure; /* of a container, after which there is no point in going on */
};

/* With --rootfs, a path stands in the image's place. */
static bool is_only_a_command(const struct job *job)
{
    const char *image = job->arguments.job.items[0];

    return (starts_with(image, "/") || starts_with(image, "./")) && !run_flag_is_set(&job->arguments, "--rootfs");
}

static int add_job(struct contest *contest, const char *side, const char *title)
{
    struct cli *cli = contest->cli;
    struct job *job = PUSH(cli->arena, &contest->jobs);
    size_t index = contest->jobs.count - 1;
    strings words;

    *job = (struct job){.series = arena_printf(cli->arena, "%llu", (unsigned long long)contest->seed + index),
                        title,
                        side_letter(cli->arena, index),
                        .is_background = true};
    if (command_split(cli->arena, arena_printf(cli->arena, "--rm %s", side), &words, &cli->error) < 0)
        return fail_usage(cli, "side %s: %s", job->side, arena_strdup(cli->arena, cli->error.message));
    job->arguments = run_arguments_parse(cli->arena, words);
    if (!job->arguments.job.count)
        return fail_usage(cli, "side %s ('%s') names no image; put each side in quotes, as in 'app:1 ./bench'",
                          job->side, side);
    if (is_only_a_command(job))
        return fail_usage(cli,
                          "side %s ('%s') is a command, and no image; put each side in quotes, as in 'app:1 ./bench'",
                          job->side, side);
    if (job->arguments.job.count > 1 && same(job->arguments.job.items[1], "run") &&
        same(job->arguments.job.items[0], contest->launcher.engine_name))
        return fail_usage(cli, "side %s: leave out \"%s run\"; a side is what follows that", job->side,
                          contest->launcher.engine_name);
    return option_labels(cli, &job->labels) ?: launcher_check(&contest->launcher, &job->arguments);
}

static int add_jobs(struct contest *contest)
{
    struct cli *cli = contest->cli;
    strings titles = option_all(cli, "title");
    size_t sides = cli->operands.count;

    if (sides < 2 || sides > MOST_SIDES)
        return fail_usage(cli,
                          "give from 2 to %d sides, each in quotes: oci-perf compare 'app:1 ./bench' 'app:2 ./bench'",
                          MOST_SIDES);
    if (titles.count && titles.count != sides)
        return fail_usage(cli, "give one --title for each side, or none");

    struct run_arguments *all = NEW(cli->arena, struct run_arguments, sides);
    for (size_t i = 0; i < sides; i++) {
        if (add_job(contest, cli->operands.items[i], titles.count ? titles.items[i] : NULL) < 0)
            return -1;
        all[i] = contest->jobs.items[i].arguments;
    }
    each (job, contest->jobs)
        job->title = job->title ?: run_arguments_title(cli->arena, &job->arguments, all, sides);
    return 0;
}

static void clear_progress(void)
{
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

/* A log gets a line for each round, and a terminal one that changes with each run. */
static void show_progress(const struct contest *contest, const char *stage, size_t place)
{
    SCOPED_ARENA(scratch);
    uint64_t runs_left = (contest->warm_ups + contest->rounds) * contest->jobs.count - contest->runs_done;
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

static int run_side(struct contest *contest, struct job *job)
{
    struct launcher *launcher = &contest->launcher;
    size_t before = job->runs.count;
    int status = launcher_run(launcher, job, NULL);

    contest->runs_done++;
    if (status < 0 || launcher->interrupted)
        return MIN(status, 0);
    if (job->runs.count == before) {
        clear_progress();
        launcher_show_errors(launcher);
        return fail(&contest->cli->error, "side %s: %s", job->side, launcher_explain(launcher, job, status));
    }

    const struct report *report = &job->runs.items[before];
    if (report->outcome == OUTCOME_SKIPPED)
        return fail(&contest->cli->error, "side %s was not counted: %s", job->side, report->reason);
    if (report_has_failed(report)) {
        clear_progress();
        launcher_show_errors(launcher);
        log_warning("side %s failed, with %s, so this round is the last", job->side,
                    failure_shown(contest->cli->arena, report));
        contest->has_failure = true;
    }
    return 0;
}

/* A round counts only if it is whole. A warm-up does only if it shows a failure. */
static int run_round(struct contest *contest, const char *stage, bool is_warm_up)
{
    size_t order[MOST_SIDES];
    int result = 0;

    round_order(contest->seed, contest->rounds_done, contest->jobs.count, order);
    for (size_t place = 0; place < contest->jobs.count && result == 0 && !contest->launcher.interrupted; place++) {
        show_progress(contest, stage, place);
        result = run_side(contest, &contest->jobs.items[is_warm_up ? place : order[place]]);
    }
    clear_progress();
    if (result == 0 && !contest->launcher.interrupted && (!is_warm_up || contest->has_failure))
        contest->rounds_done++;
    each (job, contest->jobs)
        job->runs.count = contest->rounds_done;
    return result;
}

static enum ruling_outcome judge(struct contest *contest, struct comparison *comparison)
{
    side_list sides = {0};

    each (job, contest->jobs)
        sides_add(contest->cli->arena, &sides, job->runs);
    contest->request.was_interrupted = contest->launcher.interrupted;
    *comparison = comparison_make(contest->cli->arena, sides, contest->request);
    return gate_judge(comparison);
}

static bool may_go_on(const struct contest *contest)
{
    return !contest->has_failure && !contest->launcher.interrupted;
}

/* A resource that the kernel does not account shows only once a container has run. */
static bool is_hopeless(struct contest *contest)
{
    struct comparison comparison;

    judge(contest, &comparison);
    each (ruling, comparison.rulings)
        if (ruling->outcome == RULING_UNFIT)
            return true;
    return false;
}

static int run_rounds(struct contest *contest)
{
    struct arena *arena = contest->cli->arena;
    struct comparison comparison;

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
        if (contest->rounds_done == 2 && is_hopeless(contest))
            break;
        if (contest->rounds_done < contest->rounds || ++looks == contest->request.looks)
            continue;
        if (gate_wants_more_runs(judge(contest, &comparison), looks)) {
            contest->rounds *= 2;
            log_notice("a rule is not decided yet, so there will be %u rounds", (unsigned)contest->rounds);
        }
    }
    return 0;
}

static int exit_status(const struct contest *contest, enum ruling_outcome worst)
{
    if (worst == RULING_FAILED)
        return EXIT_REGRESSION;
    if (contest->has_failure || worst >= RULING_UNDECIDED)
        return EXIT_CANNOT_JUDGE;
    return worst == RULING_UNSURE && contest->launcher.interrupted ? EXIT_CANNOT_JUDGE : EXIT_SUCCESS;
}

static int take_options(struct contest *contest, struct profile *profile)
{
    struct cli *cli = contest->cli;
    struct comparison_request *request = &contest->request;

    if (launcher_choose(&contest->launcher, cli) < 0 || add_jobs(contest) < 0 || option_rules(cli, &request->rules) < 0)
        return -1;
    /* So that each side has each place in a round equally often. */
    contest->rounds = (USUAL_ROUNDS + cli->operands.count - 1) / cli->operands.count * cli->operands.count;
    request->with_setup = option(cli, "with-setup");
    request->looks = request->rules.count && !option(cli, "repeat") ? GATE_MOST_LOOKS : 1;
    each (job, contest->jobs)
        job->looks = request->looks;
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
    struct contest contest = {cli, LAUNCHER_CLOSED, .request.method = METHOD_ROUNDS, .warm_ups = 1,
                              .seed = clock_ns(CLOCK_REALTIME)};
    struct comparison comparison;
    const struct format *format;
    struct profile profile;

    if (option_format(cli, "table", &format) < 0 || take_options(&contest, &profile) < 0 ||
        launcher_open(&contest.launcher, &profile) < 0)
        return -1;

    int result = run_rounds(&contest);
    if (!contest.rounds_done)
        return result < 0 ? -1 : fail(&cli->error, "interrupted before every side had run once, so there is no result");
    each (job, contest.jobs)
        reports_keep(cli, job->runs);

    enum ruling_outcome worst = judge(&contest, &comparison);
    if (comparison_deliver(cli, format, &comparison) < 0 || result < 0)
        return -1;
    return exit_status(&contest, worst);
}

const struct command compare_command = {
    "compare",
    "'RUN-ARGUMENTS' 'RUN-ARGUMENTS'...",
    "run containers in turns, and say which is slower and why",
    "Each side is the arguments of \"podman run\" or \"docker run\", split as a shell does; --rm is implied.\n"
    "The sides take turns, and each is compared with the first. A rule fails only on a change that\n"
    "passes its limit and is significant. Ctrl-C gives the result so far.\n"
    "Exit status: 0 passed, 1 a regression, 2 wrong usage, 3 cannot be judged.",
    "oci-perf compare 'app:1 ./bench' 'app:2 ./bench'\n"
    "oci-perf compare --fail-if 'task-clock>5%' --fail-if 'memory_peak>512MiB' -o result.md app:1 app:2\n"
    "oci-perf compare '--cpus 1 app:1' '--cpus 2 app:1' '--cpus 4 app:1'",
    (const struct cli_option[]){
        {"repeat", 'r', "N", "N rounds; otherwise about 10, and more while a rule is undecided"},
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
    .error_status = EXIT_CANNOT_JUDGE};
