/* `kubectl oci-perf ls`: the latest runs of all nodes, or sums over them. */
#include "cluster/nodes.h"
#include "query/groups.h"
#include "query/query.h"

enum { USUAL_LIMIT = 100, HIGHEST_LIMIT = 1000 };

struct listing {
    struct cli *cli;
    struct query query;
    const struct format *format;
    struct grouping grouping;
    uint64_t limit, seen;
    struct groups groups;
    struct arena runs_arena;
    report_list runs;
};

static int take_options(struct listing *listing)
{
    struct cli *cli = listing->cli;
    const char *by = option(cli, "by");

    listing->limit = by ? 0 : USUAL_LIMIT;
    if (cluster_query(cli, &listing->query) < 0 || option_check_by(cli) < 0 ||
        option_format(cli, "table", &listing->format) < 0 || option_number(cli, "limit", 1, &listing->limit) < 0)
        return -1;
    if (listing->limit > HIGHEST_LIMIT)
        return fail_usage(cli, "--limit takes a number from 1 to %d", HIGHEST_LIMIT);
    if (listing->format->write == format_table)
        listing->format = &run_list_format;
    listing->grouping = (struct grouping){by, listing->format == &run_list_format ? run_list_numbers : NULL,
                                          option(cli, "with-setup") || listing->format->includes_setup,
                                          .keeps_shapes = cluster_of(cli)->is_node};
    return 0;
}

/* One run more than the limit shows that there are more. */
static bool send_run(void *context, struct arena *arena, const struct report *run)
{
    struct listing *listing = context;
    struct report sent = listing->format == &run_list_format ? report_brief(arena, run) : *run;

    sent.history = (struct history){0};
    report_send(listing->cli, arena, &sent);
    return listing->seen++ < listing->limit;
}

static int live_and_latest_first(const void *left, const void *right)
{
    const struct report *a = left, *b = right;

    return ORDER(b->outcome == OUTCOME_RUNNING, a->outcome == OUTCOME_RUNNING) ?: compare_starts(b, a);
}

/* Copies the latest runs to a new arena, so that memory does not grow with the nodes. */
static void keep_latest(struct listing *listing)
{
    struct arena arena = {0};
    report_list kept = {0};
    struct collection *collection = COLLECTION(&kept, 0, &arena);

    SORT(listing->runs, live_and_latest_first);
    for (size_t i = 0; i < MIN(listing->runs.count, listing->limit); i++)
        collect_report(collection, NULL, &listing->runs.items[i]);
    arena_free(&listing->runs_arena);
    listing->runs_arena = arena;
    listing->runs = kept;
}

static void take_line(void *context, struct arena *arena, const struct agent *from, const struct json *line)
{
    struct listing *listing = context;
    struct report report;

    if (!report_receive(arena, from, line, &report))
        return;
    listing->seen++;
    if (listing->grouping.by) {
        group_add(&listing->groups, groups_find(&listing->groups, &report), &report, NOT_ENCLOSED);
        return;
    }
    collect_report(COLLECTION(&listing->runs, 0, &listing->runs_arena), arena, &report);
    if (listing->runs.count > 2 * listing->limit)
        keep_latest(listing);
}

static int by_title(const void *a, const void *b)
{
    return strverscmp((*(struct group *const *)a)->key.name, (*(struct group *const *)b)->key.name);
}

static int print_all(struct listing *listing)
{
    struct cli *cli = listing->cli;
    CLEANUP(stream_close) struct report_stream stream = cli_stream(cli, listing->format, true);
    const char *lack = why_incomplete(cli);

    stream.options.of_cluster = true;
    keep_latest(listing);
    each (run, listing->runs)
        stream_add(&stream, cli->arena, run);
    SORT(listing->groups.all, by_title);
    each (group, listing->groups.all) {
        SCOPED_ARENA(scratch);
        struct report sum = group_result(*group);

        if (lack)
            sum_mark_incomplete(&sum, lack);
        stream_add(&stream, &scratch, &sum);
    }
    if (!listing->seen && listing->format->write != format_json)
        log_notice(
            "no run matches%s",
            option(cli, "namespace")
                ? arena_printf(cli->arena, " in the namespace %s; -A asks for all namespaces", option(cli, "namespace"))
                : "");
    if (listing->grouping.by && listing->limit)
        log_notice("the sums have only the latest %zu runs of each node", (size_t)listing->limit);
    if (!listing->grouping.by && listing->seen > listing->limit && !option(cli, "limit"))
        log_notice("these are the latest %d runs; --limit takes up to %d, and --by adds up all", USUAL_LIMIT,
                   HIGHEST_LIMIT);
    return stream_finish(&stream);
}

static int run(struct cli *cli)
{
    struct listing listing = {.cli = cli};

    if (take_options(&listing) < 0)
        return -1;
    if (cluster_of(cli)->is_node && listing.grouping.by)
        return query_each_sum(&cli->config, &listing.query, listing.grouping, listing.limit, report_send, cli,
                              &cli->error);
    if (cluster_of(cli)->is_node)
        return query_each(&cli->config, &listing.query, send_run, &listing, &cli->error);
    listing.groups = GROUPS(listing.grouping, cli->arena);

    int result = nodes_ask(cli, &(struct asking){.visit = take_line, &listing}) ?: print_all(&listing);
    arena_free(&listing.runs_arena);
    return status_with_nodes(cli, result);
}

const struct command cluster_ls = {
    "ls", .options = (const struct cli_option[]){OPTIONS_OF_PODS, OPTIONS_TIMES, OPTION_BY, {"limit", 0, "N", ""}, {0}},
    run};
