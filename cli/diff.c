/* `oci-perf diff`: compares runs that have already been made. */
#include "analysis/formula.h"
#include "cli/judge.h"
#include "cli/options.h"
#include "query/load_runs.h"

static int run(struct cli *cli)
{
    struct expectation expectation;
    const struct format *format;
    metric_list metrics;
    report_list after;

    if (expect_operands(cli, 2, 2) < 0 || option_format(cli, "table", &format) < 0 ||
        option_request(cli, &expectation.request) < 0 || option_formulas(cli, &metrics) < 0 ||
        option_spare_inputs(cli, cli->operands) < 0)
        return -1;
    if (load_runs(cli->arena, &cli->config, cli->operands.items[0], &expectation.baseline, &cli->error) < 0 ||
        load_runs(cli->arena, &cli->config, cli->operands.items[1], &after, &cli->error) < 0)
        return -1;
    if (reports_add_metrics(cli->arena, expectation.baseline, metrics, &cli->error) < 0 ||
        reports_add_metrics(cli->arena, after, metrics, &cli->error) < 0)
        return -1;
    if ((after.items->is_window || expectation.baseline.items->is_window) &&
        check_rules_of_windows(cli, &expectation.request) < 0)
        return -1;

    struct comparison comparison = expectation_judge(cli, &expectation, after, why_cut_short(cli->arena, after, "B"));
    return comparison_deliver(cli, format, &comparison);
}

const struct command diff_command = {
    "diff",
    "CONTAINER|FILE CONTAINER|FILE",
    "compare two runs, or two sets of repeats",
    "Says why B is slower than A, if it is. Shows how each number changed, and with repeats whether\n"
    "that is significant. A side is a container's latest run with its repeats, a run's id, a file that\n"
    "holds a report or a list of them, or a directory of such files. A rule cannot be judged if its\n"
    "number is missing on either side, or if a run is partial, failed or was OOM-killed.\n"
    "CONTAINER@SINCE..UNTIL is a window of a run, with times as for \"show\"; either may be left out.\n"
    "Windows are compared as rates: B's counts are scaled to A's length.\n"
    "Exit status: " GATE_STATUSES ".",
    "oci-perf diff old new\n"
    "oci-perf diff web@07:00..07:10 web@10m..\n"
    "oci-perf diff --fail-if 'instructions>2%' baseline.json build.json\n"
    "oci-perf diff --format markdown -o comment.md baseline.json build.json",
    (const struct cli_option[]){
        OPTIONS_RULES, OPTION_FORMULA, OPTION_WITH_SETUP, OPTION_FORMAT, OPTION_JSON, OPTION_OUTPUT, {0}},
    .run = run,
    .is_gate = true};
