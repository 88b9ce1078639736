/* `oci-perf diff`: compares runs that have already been made. */
#include "analysis/formula.h"
#include "cli/judge.h"
#include "cli/options.h"
#include "query/load_runs.h"
#include "query/run_files.h"

static bool needs_each_run(const struct format *format)
{
    return !format->write_comparison || format->write == format_html;
}

static struct run_files *load_side(struct cli *cli, const char *reference, bool holds_all, metric_list formulas)
{
    struct run_files *side = NEW(cli->arena, struct run_files, 1);

    if (reference_is_path(cli->arena, &cli->config, reference))
        side = run_files_open(cli->arena, reference, holds_all, &cli->error);
    else if (load_runs(cli->arena, &cli->config, reference, &side->held, &cli->error) < 0)
        return NULL;
    if (!side || reports_add_metrics(cli->arena, side->held, formulas, &cli->error) < 0)
        return NULL;
    each (run, side->held) {
        if (report_is_sum(run) != report_is_sum(side->held.items)) {
            error_set(&cli->error, "%s has both single runs and sums from --by, which are no repeats of each other",
                      reference);
            return NULL;
        }
    }
    side->formulas = formulas;
    return side;
}

static int run(struct cli *cli)
{
    struct expectation expectation;
    const struct format *format;
    struct run_files *sides[2];
    metric_list formulas;

    if (expect_operands(cli, 2, 2) < 0 || option_format(cli, "table", &format) < 0 ||
        option_request(cli, &expectation.request) < 0 || option_formulas(cli, &formulas) < 0 ||
        option_spare_inputs(cli, cli->operands) < 0)
        return -1;
    for (size_t i = 0; i < 2; i++)
        if (!(sides[i] = load_side(cli, cli->operands.items[i], needs_each_run(format), formulas)))
            return -1;

    bool has_window = sides[0]->held.items->is_window || sides[1]->held.items->is_window;
    if (has_window && check_rules_of_windows(cli, &expectation.request) < 0)
        return -1;
    for (size_t i = 0; i < 2; i++) {
        /* Beside a window, each run is scaled to A's length. */
        if (has_window && sides[i]->stream.count &&
            !(sides[i] = load_side(cli, cli->operands.items[i], true, formulas)))
            return -1;
        expectation.streams[i] = run_files_side(sides[i]).stream;
    }
    expectation.baseline = sides[0]->held;

    struct comparison comparison =
        expectation_judge(cli, &expectation, sides[1]->held, why_cut_short(cli->arena, sides[1]->held, "B"));
    for (size_t i = 0; i < 2; i++)
        if (sides[i]->has_failed)
            return fail(&cli->error, "%s", sides[i]->error.message);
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
