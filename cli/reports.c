/* `oci-perf ls` and `oci-perf export`: list or write the runs that the options select. */
#include "cli/options.h"
#include "query/groups.h"
#include "query/latest.h"
#include "query/query.h"

enum { USUAL_LIMIT = 100 };

#define OPTIONS_SELECT                                                                                                 \
    OPTIONS_CONTAINERS, OPTIONS_TIMES, OPTION_BY,                                                                      \
    {                                                                                                                  \
        "limit", 'n', "N", "only the latest N runs; 0 for all"                                                         \
    }

struct selection {
    struct report_stream stream;
    uint64_t limit, seen;
    bool has_more;
};

static bool take(void *context, struct arena *arena, const struct report *report)
{
    struct selection *selection = context;

    selection->has_more = selection->limit && selection->seen == selection->limit;
    if (selection->has_more)
        return false;
    selection->seen++;
    return stream_add(&selection->stream, arena, report);
}

static int select_runs(struct cli *cli, struct selection *selection)
{
    const char *by = option(cli, "by");
    bool is_list = selection->stream.format == &run_list_format;
    struct query query;

    if (option_check_by(cli) < 0 || expect_operands(cli, 0, 1) < 0 || option_query(cli, &query) < 0 ||
        option_number(cli, "limit", 0, &selection->limit) < 0)
        return -1;
    if (cli->operands.count &&
        query_narrow_to(cli->arena, &cli->config, cli->operands.items[0], &query, &cli->error) < 0)
        return -1;

    const struct grouping grouping = {by, is_list ? run_list_numbers : NULL,
                                      option(cli, "with-setup") || selection->stream.format->includes_setup,
                                      .keeps_shapes = false};
    if ((by ? query_each_sum(&cli->config, &query, grouping, selection->limit, take, selection, &cli->error)
            : query_each(&cli->config, &query, take, selection, &cli->error)) < 0)
        return -1;
    if (!selection->seen && (query_selects_containers(&query) || !is_list) && !option(cli, "json"))
        log_notice("no run matches");
    return cli_finish_stream(cli, &selection->stream);
}

/* "ls" is "export" with a limit, and with a list in place of the table. */
static int run(struct cli *cli)
{
    bool is_ls = cli->command == &ls_command;
    const struct format *format;

    if (option_format(cli, is_ls ? "table" : "json", &format) < 0)
        return -1;

    struct selection selection = {
        cli_stream(cli, is_ls && format->write == format_table ? &run_list_format : format, true),
        .limit = is_ls && !option(cli, "by") && !option(cli, "all") ? USUAL_LIMIT : 0};
    int result = select_runs(cli, &selection);
    stream_close(&selection.stream);
    if (result == 0 && selection.has_more && !option(cli, "limit"))
        log_notice("these are the latest %d runs; --all lists every one", USUAL_LIMIT);
    return result;
}

const struct command ls_command = {
    "ls",
    "[CONTAINER]",
    "list runs",
    "Lists the live runs and then the ended ones, latest first. --by adds up their counts and computes\n"
    "the metrics again from the sums. A \"~\" marks a number that is estimated or incomplete.",
    "oci-perf ls --image '*/nginx:*' --since 2h\noci-perf ls --namespace shop --by workload",
    (const struct cli_option[]){OPTIONS_SELECT,
                                {"all", 'a', NULL, "all runs, not only the latest 100"},
                                OPTION_FORMAT,
                                OPTION_JSON,
                                OPTION_WITH_SETUP,
                                {0}},
    .run = run};

const struct command export_command = {
    "export",
    "[CONTAINER]",
    "write the reports of many runs in any format",
    "Writes every selected run, as JSON unless told otherwise. --by adds up their counts and computes\n"
    "the metrics again from the sums.",
    "oci-perf export --since 7d --format csv -o week.csv\n"
    "oci-perf export --by namespace --format table\n"
    "oci-perf export --pod 'checkout-*' --format html -o checkout.html",
    (const struct cli_option[]){OPTIONS_SELECT, OPTION_FORMAT, OPTION_OUTPUT, OPTION_WITH_SETUP, {0}},
    .run = run};
