#include "cli/diff.h"

#include "cli/preflight.h"
#include "compare/gate.h"
#include "compare/wording.h"
#include "query/latest.h"
#include "query/query.h"
#include "report/codec.h"
#include "report/run_set.h"

#include <sys/stat.h>
#include <unistd.h>

static int load_side(struct cli *cli, const char *reference, report_list *reports)
{
    struct collection *collection = COLLECTION(reports, 0, cli->arena);
    struct report latest;
    struct stat status;
    bool exists = stat(reference, &status) == 0, is_path = strchr(reference, '/') || ends_with(reference, ".json");
    bool may_be_in_pod = !exists && split(cli->arena, reference, "/").count == 3;

    *reports = (report_list){0};
    if ((!is_path || may_be_in_pod) && query_latest(cli->arena, &cli->config, reference, &latest, &cli->error) == 0)
        return query_repeats(cli->arena, &cli->config, &latest, reports, &cli->error);
    if (!is_path && !exists)
        return -1;
    if (!(exists && S_ISDIR(status.st_mode)))
        return report_load_each(reference, collect_report, collection, &cli->error);

    strings files = sys_list(cli->arena, NULL, "%s", reference);
    each (file, files)
        if (ends_with(*file, ".json") && report_load_each(arena_printf(cli->arena, "%s/%s", reference, *file),
                                                          collect_report, collection, &cli->error) < 0)
            return -1;
    return 0;
}

/* A run that is there twice would pass for a repeat, and make the noise seem smaller. */
int diff_load(struct cli *cli, const char *reference, report_list *reports)
{
    if (load_side(cli, reference, reports) < 0)
        return -1;
    *reports = reports_merge_runs(cli->arena, *reports);
    return reports->items ? 0 : fail(&cli->error, "%s holds no reports", reference);
}

int option_rules(struct cli *cli, rule_list *rules)
{
    strings texts = option_all(cli, "fail-if");

    *rules = (rule_list){0};
    each (text, texts) {
        if (rule_parse(cli->arena, *text, PUSH(cli->arena, rules), &cli->error) < 0) {
            cli->is_usage_error = true;
            return -1;
        }
    }
    if (option(cli, "significant") && !rules->count)
        return fail_usage(cli, "--significant is for the rules of --fail-if, and there is none");
    return 0;
}

int option_expectation(struct cli *cli, struct profile *profile, uint64_t repeats, struct expectation *expectation)
{
    const char *against = option(cli, "against");
    rule_list absolute = {0};

    *expectation = (struct expectation){0};
    if (option_rules(cli, &expectation->rules) < 0)
        return -1;
    if (against && diff_load(cli, against, &expectation->baseline) < 0)
        return -1;
    each (rule, expectation->rules) {
        if (!rule->is_relative)
            *PUSH(cli->arena, &absolute) = *rule;
        else if (!against)
            return fail_usage(cli, "--fail-if needs --against for a limit on a change, such as '%s'", rule->text);
        else if (option(cli, "significant") && MIN(repeats, expectation->baseline.count) < 2)
            return fail_usage(cli, "--significant needs repeats (-r 10), here and in %s", against);
    }
    return preflight_rules(cli, profile, absolute);
}

struct comparison expectation_judge(struct cli *cli, const struct expectation *expectation, report_list runs,
                                    bool *has_failed)
{
    side_list sides = {0};

    if (expectation->baseline.count)
        sides_add(cli->arena, &sides, expectation->baseline);
    sides_add(cli->arena, &sides, runs);

    struct comparison comparison =
        comparison_make(cli->arena, sides,
                        (struct comparison_request){METHOD_MEANS, option(cli, "with-setup"), expectation->rules,
                                                    .needs_significance = option(cli, "significant")});
    *has_failed = gate_judge(&comparison) >= RULING_UNFIT;
    return comparison;
}

void rulings_tell(const struct comparison *comparison)
{
    statement_list statements = comparison_rulings(comparison);

    each (statement, statements)
        log_notice("%s", statement->text);
}

int comparison_deliver(struct cli *cli, const struct format *format, const struct comparison *comparison)
{
    const char *path = option(cli, "output");
    bool is_to_file = path && !same(path, "-");
    struct format_options options = {.colour = wants_colour(STDOUT_FILENO),
                                     .with_setup = option(cli, "with-setup"),
                                     .width = terminal_width(STDOUT_FILENO)};
    struct text text = {.arena = cli->arena};

    if (is_to_file)
        format_comparison(format_find("table"), &cli->out, comparison, &options);
    else if (format->write != format_table && format->write != format_json)
        rulings_tell(comparison);
    if (is_to_file)
        options = (struct format_options){.with_setup = options.with_setup};
    format_comparison(format, &text, comparison, &options);
    return cli_deliver(cli, &text);
}

static int run(struct cli *cli)
{
    struct expectation expectation;
    const struct format *format;
    report_list after;
    bool has_failed;

    if (expect_operands(cli, 2, 2) < 0 || option_format(cli, "table", &format) < 0 ||
        option_rules(cli, &expectation.rules) < 0)
        return -1;
    if (diff_load(cli, cli->operands.items[0], &expectation.baseline) < 0 ||
        diff_load(cli, cli->operands.items[1], &after) < 0)
        return -1;

    struct comparison comparison = expectation_judge(cli, &expectation, after, &has_failed);
    return comparison_deliver(cli, format, &comparison) < 0 ? -1 : has_failed;
}

const struct command diff_command = {
    "diff",
    "CONTAINER|FILE CONTAINER|FILE",
    "compare two runs, or two sets of repeats",
    "Says why B is slower than A, if it is. Shows how each number changed, and whether that exceeds the\n"
    "noise (Welch's test at 95%). A side is a container's latest run with its repeats, a run's id, a file\n"
    "that holds a report or a list of them, or a directory of such files. A rule fails if its number is\n"
    "missing on either side, or if a run is partial, failed or was OOM-killed.",
    "oci-perf diff old new\n"
    "oci-perf diff --fail-if 'instructions>2%' baseline.json build.json\n"
    "oci-perf diff --format markdown -o comment.md baseline.json build.json",
    (const struct cli_option[]){
        OPTION_FAIL_IF, OPTION_SIGNIFICANT, OPTION_WITH_SETUP, OPTION_FORMAT, OPTION_JSON, OPTION_OUTPUT, {0}},
    .run = run};
