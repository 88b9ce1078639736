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

static int take_options(struct cli *cli, struct rounds *rounds, struct profile *profile)
{
    struct comparison_request *request = &rounds->request;

    if (launcher_choose(&rounds->launcher, &cli->context, option(cli, "podman"), option(cli, "docker")) < 0 ||
        option_sides(cli, &rounds->launcher, rounds->seed, &rounds->jobs) < 0 || option_request(cli, request) < 0)
        return -1;
    /* So that each side has each place in a round equally often. */
    rounds->planned = (USUAL_ROUNDS + cli->operands.count - 1) / cli->operands.count * cli->operands.count;
    request->is_paired = true;
    request->interim_tests = request->rules.count && !option(cli, "repeat") ? GATE_MOST_LOOKS : 1;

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
        preflight_named(&cli->context, profile, option_all(cli, "events"), option_all(cli, "metrics")) < 0) {
        cli->error.is_usage = true;
        return -1;
    }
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
    const struct format *format;
    struct profile profile;

    if (option_format(cli, "table", &format) < 0 || take_options(cli, &rounds, &profile) < 0 ||
        launcher_open(&rounds.launcher, &profile, option(cli, "attribution")) < 0)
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
        job->judgement = &comparison.judgement;
        job_store_runs(&cli->context, job, 0);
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
