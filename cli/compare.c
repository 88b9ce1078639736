/* `oci-perf compare`: runs several jobs in turns, so that the machine's load falls on all alike. */
#include "base/child.h"
#include "base/clock.h"
#include "cli/judge.h"
#include "cli/options.h"
#include "measure/preflight.h"
#include "measure/stack_rounds.h"

/* With rules and without -r, the rounds are doubled until the rules are settled. */
enum { USUAL_ROUNDS = 10, MOST_ROUNDS = 10000 };

#define IN_QUOTES "put each side in quotes, as in 'app:1 ./bench'"

/* The job's image, and its command as a script in double quotes. */
static const char *with_shell(struct arena *arena, strings job)
{
    struct text text = {.arena = arena};

    text_printf(&text, "%s sh -c \"", job.items[0]);
    for (const char *at = words_shown(arena, (strings){job.items + 1, job.count - 1}); *at; at++)
        text_printf(&text, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
    text_add(&text, "\"");
    return text_string(&text);
}

static int refuse_operator(struct cli *cli, const struct job *job, const char *sign)
{
    return fail_usage(cli,
                      "side %s: no shell runs it, so its \"%.*s\" would be an argument. For a shell in the container, "
                      "write: %s%s",
                      job->side, (int)strspn(sign, SHELL_OPERATORS), sign, with_shell(cli->arena, job->shown.job),
                      *sign == '<' ? ". For a file of this machine, give the side -i, and redirect oci-perf's own input"
                                   : "");
}

static int check_job(struct cli *cli, struct launcher *launcher, const struct job *job, indexes with_operators)
{
    const strings words = job->arguments.words, command = job->arguments.job;
    const char *shown = run_arguments_title(cli->arena, &job->shown, &(struct run_arguments){0}, 1);

    if (!command.count)
        return fail_usage(cli, "side %s ('%s') names no image; " IN_QUOTES, job->side, shown);
    /* With --rootfs, a path stands in the image's place. */
    if (starts_with_any(command.items[0], STRINGS("/", "./")) && !run_flag_is_set(&job->arguments, "--rootfs"))
        return fail_usage(cli, "side %s ('%s') is a command, and no image; " IN_QUOTES, job->side, shown);
    if (command.count > 1 && same(command.items[1], "run") && same(command.items[0], launcher->engine_name))
        return fail_usage(cli, "side %s: leave out \"%s run\"; a side is what follows that", job->side,
                          launcher->engine_name);
    each (index, with_operators)
        if (*index >= words.count - command.count)
            return refuse_operator(cli, job, strpbrk(words.items[*index], SHELL_OPERATORS));
    return launcher_check(launcher, job, true);
}

static int parse_side(struct cli *cli, struct launcher *launcher, const char *text, struct job *job)
{
    indexes with_operators = {0};
    strings words;

    if (command_split(cli->arena, arena_printf(cli->arena, "--rm %s", text), &words, &with_operators, &cli->error) < 0)
        return fail_usage(cli, "side %s: %s", job->side, cli->error.message);
    launcher_set_arguments(launcher, job, words);
    return check_job(cli, launcher, job, with_operators) ?: option_labels(cli, &job->labels);
}

/* Makes a job for each operand. Each job's repeats are a series, numbered from `first_series` on. */
static int option_sides(struct cli *cli, struct launcher *launcher, uint64_t first_series, job_list *jobs)
{
    strings titles = option_all(cli, "title");
    size_t sides = cli->operands.count;

    if (sides < 2 || sides > MOST_SIDES)
        return fail_usage(cli,
                          "give from 2 to %d sides, each in quotes: oci-perf compare 'app:1 ./bench' 'app:2 ./bench'",
                          MOST_SIDES);
    if (titles.count && titles.count != sides)
        return fail_usage(cli, "give one --title for each side, or none");
    launcher->secrets.are_numbered = true;

    struct run_arguments *all = NEW(cli->arena, struct run_arguments, sides);
    for (size_t i = 0; i < sides; i++) {
        struct job *job = PUSH(cli->arena, jobs);

        *job = (struct job){.series = arena_printf(cli->arena, "%llu", (unsigned long long)first_series + i),
                            .title = titles.count ? titles.items[i] : NULL,
                            .side = side_letter(cli->arena, i),
                            .is_background = true};
        if (parse_side(cli, launcher, cli->operands.items[i], job) < 0)
            return -1;
        all[i] = job->shown;
    }
    each (job, *jobs)
        job->title = job->title ?: run_arguments_title(cli->arena, &job->shown, all, sides);
    return 0;
}

static int take_options(struct cli *cli, struct rounds *rounds, struct profile *profile)
{
    struct comparison_request *request = &rounds->request;

    if (launcher_choose(&rounds->launcher, &cli->context, option(cli, "podman"), option(cli, "docker")) < 0 ||
        option_sides(cli, &rounds->launcher, rounds->seed, &rounds->jobs) < 0 || option_request(cli, request) < 0)
        return -1;
    /* So that each side has each place in a round equally often. */
    rounds->planned = (USUAL_ROUNDS + cli->operands.count - 1) / cli->operands.count * cli->operands.count;
    request->is_paired = true;
    request->interim_tests = request->rules.count && !option(cli, "repeat") ? GATE_MOST_INTERIM_TESTS : 1;

    const struct judgement *planned = judgement_planned(cli->arena, request, rounds->jobs.count);
    each (job, rounds->jobs) {
        job->interim_tests = request->interim_tests;
        job->judgement = planned;
    }
    if (option_number(cli, "repeat", 1, &rounds->planned) < 0 || option_number(cli, "warmup", 0, &rounds->warm_ups) < 0)
        return -1;
    if (rounds->planned > MOST_ROUNDS)
        return fail_usage(cli, "-r takes at most %d", MOST_ROUNDS);
    if (option_check_output(cli) < 0 || option_profile(cli, profile) < 0 ||
        preflight_named(&cli->context, profile, option_all(cli, "events"), option_all(cli, "metrics")) < 0)
        return fail_usage(cli, "%s", cli->error.message);
    return preflight_rules(&cli->context, profile, request->rules);
}

static void close_rounds(struct rounds *rounds)
{
    launcher_close(&rounds->launcher);
}

static int run(struct cli *cli)
{
    CLEANUP(close_rounds)
    struct rounds rounds = {LAUNCHER_CLOSED, .warm_ups = 1, .seed = clock_ns(CLOCK_REALTIME)};
    bool wants_stacks = !option(cli, "no-stacks");
    const struct format *format;
    struct profile profile;

    if (option_format(cli, "table", &format) < 0)
        return -1;
    if (format->needs_stacks && !wants_stacks)
        return fail_usage(cli, "the format %s needs stacks, and cannot take --no-stacks", format->name);
    if (take_options(cli, &rounds, &profile) < 0 ||
        launcher_open(&rounds.launcher, &profile, option(cli, "attribution"), wants_stacks) < 0)
        return -1;

    int result = rounds_run(&rounds);
    if (!rounds.done)
        return result < 0 ? -1 : fail(&cli->error, "interrupted before every side had run once, so there is no result");
    if (result < 0)
        rounds.request.unfinished = arena_strdup(cli->arena, cli->error.message);
    else if (rounds.launcher.interrupted)
        rounds.request.unfinished = arena_printf(cli->arena, "the comparison was interrupted after %zu of %u rounds",
                                                 rounds.done, (unsigned)rounds.planned);

    struct comparison comparison = rounds_judge(&rounds);
    each (job, rounds.jobs) {
        job->judgement = arena_copy(cli->arena, &comparison.judgement, 1, sizeof comparison.judgement);
        job_store_runs(&cli->context, job, 0);
    }
    if (wants_stacks && !rounds.request.unfinished && stack_rounds_run(&rounds, &comparison, format->needs_stacks))
        comparison = rounds_judge(&rounds);
    return comparison_deliver(cli, format, &comparison);
}

const struct command compare_command = {
    "compare",
    "'RUN-ARGUMENTS' 'RUN-ARGUMENTS'...",
    "run containers in turns, and say which is slower and why",
    "Each side is the arguments of \"podman run\" or \"docker run\", split as a shell does; --rm is implied.\n"
    "The sides take turns, and each is compared with the first. A rule fails if the change of the\n"
    "mean passes its limit and is significant. Ctrl-C gives the result so far, which is never a pass.\n"
    "If a side is slower through CPU time or idle time, a few extra rounds with stacks name the culprit.\n"
    "Exit status: " GATE_STATUSES ".",
    "oci-perf compare 'app:1 ./bench' 'app:2 ./bench'\n"
    "oci-perf compare --fail-if 'task-clock>5%' --fail-if 'memory_anon_peak>512MiB' -o result.md app:1 app:2\n"
    "oci-perf compare '--cpus 1 app:1' '--cpus 2 app:1' '--cpus 4 app:1'",
    (const struct cli_option[]){
        {"repeat", 'r', "N", "run each side N times; by default about 10, or 20 to 160 with --fail-if"},
        {"warmup", 0, "N", "first run each side N times without counting it; 1 unless given"},
        OPTION_FAIL_IF,
        OPTIONS_PROFILE,
        OPTIONS_RECORD,
        {"no-stacks", 0, NULL, "leave out the extra rounds that find the function or the wait behind a slowdown"},
        {"title", 0, "TEXT", "what to call a side; give one for each, in order"},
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
