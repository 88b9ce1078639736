/* ls and export. */
#include "cli/selection.h"
#include "query/latest.h"
#include "query/query.h"
#include "render/run_list.h"
#include "render/stream.h"

enum { USUAL_LIMIT = 100 };

#define OPTIONS_SELECT                                                                                                 \
    OPTIONS_CONTAINERS, OPTIONS_TIMES, {"by", 0, "KEY", "one of: pod, workload, namespace, image"},                    \
    {                                                                                                                  \
        "limit", 'n', "N", "only the latest N runs; 0 for all"                                                         \
    }

/* The runs go to the table if there is one, and else to the delivery. */
struct selection {
    struct cli *cli;
    struct run_table *table;
    struct delivery *delivery;
    uint64_t limit, seen;
    bool has_more, has_failed;
};

static bool take_run(void *context, struct arena *arena, const struct report *report)
{
    struct selection *selection = context;

    selection->has_more = selection->limit && selection->seen == selection->limit;
    if (selection->has_more)
        return false;
    selection->seen++;
    selection->has_failed = selection->table ? run_table_add_run(selection->table, report) < 0
                                             : !delivery_add(selection->delivery, arena, report);
    return !selection->has_failed;
}

static int take_sums(struct selection *selection, const struct query *query, const char *by)
{
    const struct bucket_request request = {by, selection->limit, selection->table ? run_table_numbers : NULL};
    bucket_list buckets;

    if (buckets_fill(selection->cli, query, request, &buckets) < 0)
        return -1;
    selection->seen = buckets.count;
    each (bucket, buckets) {
        SCOPED_ARENA(scratch);
        const struct report sum = bucket_report(*bucket);

        if (selection->table ? run_table_add_sum(selection->table, *bucket) < 0
                             : !delivery_add(selection->delivery, &scratch, &sum))
            return -1;
    }
    return 0;
}

static int narrow_to(struct cli *cli, const char *reference, struct query *query)
{
    struct latest latest;

    if (query_latest_named(cli->arena, &cli->config, reference, &latest, &cli->error) < 0)
        return -1;

    const struct container *found = &latest.runs.items->container;
    if (same(found->name, reference))
        query->name = found->name;
    else if (same(found->id, reference) || !query_take_pod_path(cli->arena, reference, query))
        query->container = found->id;
    return 0;
}

static int select_runs(struct selection *selection, uint64_t usual_limit)
{
    struct cli *cli = selection->cli;
    const char *by = option(cli, "by");
    struct query query;

    selection->limit = by || option(cli, "all") ? 0 : usual_limit;
    if (by && !same(by, "pod") && !same(by, "workload") && !same(by, "namespace") && !same(by, "image"))
        return fail_usage(cli, "--by takes pod, workload, namespace or image, not \"%s\"", by);
    if (expect_operands(cli, 0, 1) < 0 || option_query(cli, &query) < 0 ||
        option_number(cli, "limit", 0, &selection->limit) < 0)
        return -1;
    if (cli->operands.count && narrow_to(cli, cli->operands.items[0], &query) < 0)
        return -1;

    int result =
        by ? take_sums(selection, &query, by) : query_each(&cli->config, &query, take_run, selection, &cli->error);
    if (result < 0 || selection->has_failed)
        return -1;
    if (!selection->seen && (query_selects_containers(&query) || !selection->table) && !option(cli, "json"))
        log_notice("no run matches");
    return selection->table ? run_table_finish(selection->table) : delivery_finish(selection->delivery);
}

static int ls(struct cli *cli)
{
    const struct format *format;

    if (option_format(cli, "table", &format) < 0)
        return -1;

    CLEANUP(delivery_close) struct delivery delivery = DELIVERY_OF(cli, format, true);
    CLEANUP(run_table_close) struct run_table table = {cli, .is_of_sums = option(cli, "by")};
    struct selection selection = {cli, format->write == format_table ? &table : NULL, .delivery = &delivery};
    if (select_runs(&selection, USUAL_LIMIT) < 0)
        return -1;
    if (selection.has_more && !option(cli, "limit"))
        log_notice("these are the latest %d runs; --all lists every one", USUAL_LIMIT);
    return 0;
}

static int export(struct cli *cli)
{
    const struct format *format;

    if (option_format(cli, "json", &format) < 0)
        return -1;

    CLEANUP(delivery_close) struct delivery delivery = DELIVERY_OF(cli, format, true);
    return select_runs(&(struct selection){cli, .delivery = &delivery}, 0);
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
    .run = ls};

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
    .run = export};
