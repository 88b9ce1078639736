/* ls and export. */
#include "base/clock.h"
#include "cli/cli.h"
#include "cli/selection.h"
#include "query/latest.h"
#include "query/query.h"
#include "report/findings.h"
#include "report/own_part.h"
#include "report/repeats.h"
#include "report/run_set.h"
#include "report/sum.h"

enum { USUAL_LIMIT = 100 };

#define OPTIONS_SELECT                                                                                                 \
    OPTIONS_CONTAINERS, OPTIONS_TIMES, {"by", 0, "KEY", "one of: pod, workload, namespace, image"},                    \
    {                                                                                                                  \
        "limit", 'n', "N", "only the latest N runs; 0 for all"                                                         \
    }

struct bucket {
    struct container key;
    struct sum *sum;
    unsigned causes; /* a bit for each that a run of it had */
};

struct selection {
    struct arena *arena;
    const char *by;
    uint64_t limit, seen;
    bool more, is_for_table, with_setup;
    report_list reports;
    LIST(struct bucket) buckets;
    struct run_set summed;
    indexes contested; /* the runs of which a later report told more than the one that was summed */
};

/* What the runs of one sum have in common. A pod that nothing owns is a workload of its own. */
static struct container bucket_key(const char *by, const struct container *container)
{
    struct container key = {.id = ""};

    if (same(by, "image")) {
        key.image = container->image;
        return key;
    }
    key.pod.namespace = container->pod.namespace;
    if (same(by, "workload"))
        key.pod.workload = container->pod.workload;
    if (!same(by, "namespace") && !key.pod.workload)
        key.pod.name = container->pod.name;
    return key;
}

static bool is_same_key(const struct container *a, const struct container *b)
{
    return same(a->image, b->image) && same(a->pod.namespace, b->pod.namespace) && same(a->pod.name, b->pod.name) &&
           same(a->pod.workload, b->pod.workload);
}

static struct bucket new_bucket(struct arena *arena, const char *by, struct container key)
{
    const char **parts[] = {&key.image, &key.pod.namespace, &key.pod.workload, &key.pod.name};
    strings title = {0};

    for (size_t i = 0; i < LENGTH(parts); i++) {
        *parts[i] = arena_strdup(arena, *parts[i]);
        if (*parts[i])
            *PUSH(arena, &title) = *parts[i];
    }
    key.name = title.count ? join(arena, title, "/") : arena_printf(arena, "(no %s)", by);
    return (struct bucket){key, .sum = sum_new(arena)};
}

/* So that a row is the sum of those that "ls" would list. */
static void add_as_listed(struct bucket *bucket, const struct report *report, bool with_setup)
{
    SCOPED_ARENA(scratch);
    struct report listed = with_setup ? *report : report_own_part(&scratch, report);
    finding_list findings = findings_of(&scratch, report);

    listed.started += report->duration_ns - listed.duration_ns;
    sum_add(bucket->sum, &listed);
    each (finding, findings)
        bucket->causes |= 1U << finding->cause;
}

static void add_to_bucket(struct selection *selection, const struct report *report)
{
    const struct container key = bucket_key(selection->by, &report->container);
    struct bucket *found = NULL;

    each (bucket, selection->buckets)
        if (!found && is_same_key(&bucket->key, &key))
            found = bucket;
    if (!found) {
        found = PUSH(selection->arena, &selection->buckets);
        *found = new_bucket(selection->arena, selection->by, key);
    }
    if (selection->is_for_table)
        add_as_listed(found, report, selection->with_setup);
    else
        sum_add(found->sum, report);
}

static bool take(void *context, struct arena *arena, const struct report *report)
{
    struct selection *selection = context;

    struct run_seen seen = selection->by ? run_set_add(&selection->summed, report) : (struct run_seen){.is_new = true};

    if (seen.tells_more)
        *PUSH(selection->arena, &selection->contested) = seen.number;
    if (!seen.is_new)
        return true;
    if (selection->limit && selection->seen == selection->limit) {
        selection->more = true;
        return false;
    }
    selection->seen++;
    if (selection->by) {
        add_to_bucket(selection, report);
    } else {
        arena_adopt(selection->arena, arena);
        *PUSH(selection->arena, &selection->reports) = *report;
    }
    return true;
}

static int compare_numbers(const void *a, const void *b)
{
    return ORDER(*(const size_t *)a, *(const size_t *)b);
}

struct recount {
    struct selection *selection;
    bool *is_summed; /* for each run that the first pass took */
    report_list contested;
};

static bool take_again(void *context, struct arena *arena, const struct report *report)
{
    struct recount *recount = context;
    struct selection *selection = recount->selection;
    size_t number = run_set_add(&selection->summed, report).number;

    if (number >= selection->seen)
        return true;
    if (bsearch(&number, selection->contested.items, selection->contested.count, sizeof number, compare_numbers))
        return collect_report(&(struct collection){selection->arena, &recount->contested, 0}, arena, report);
    if (!recount->is_summed[number])
        add_to_bucket(selection, report);
    recount->is_summed[number] = true;
    return true;
}

/* A sum keeps no reports, so the rare run with two that differ takes a second pass, in which they are merged. */
static int sum_again(struct cli *cli, const struct query *query, struct selection *selection)
{
    struct recount recount = {selection, .is_summed = NEW(cli->arena, bool, selection->seen)};

    SORT(selection->contested, compare_numbers);
    selection->buckets.count = 0;
    if (query_each(&cli->config, query, take_again, &recount, &cli->error) < 0)
        return -1;

    report_list merged = reports_merge_runs(cli->arena, recount.contested);
    each (report, merged)
        add_to_bucket(selection, report);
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

static int select_reports(struct cli *cli, uint64_t usual_limit, bool is_for_table, struct selection *selection)
{
    const char *by = option(cli, "by");
    struct query query;

    *selection = (struct selection){cli->arena, by, .limit = by || option(cli, "all") ? 0 : usual_limit,
                                    .is_for_table = is_for_table, .with_setup = option(cli, "with-setup")};
    if (by && !same(by, "pod") && !same(by, "workload") && !same(by, "namespace") && !same(by, "image"))
        return fail_usage(cli, "--by takes pod, workload, namespace or image, not \"%s\"", by);
    if (expect_operands(cli, 0, 1) < 0 || option_query(cli, &query) < 0 ||
        option_number(cli, "limit", 0, &selection->limit) < 0)
        return -1;
    if (cli->operands.count && narrow_to(cli, cli->operands.items[0], &query) < 0)
        return -1;

    int result = query_each(&cli->config, &query, take, selection, &cli->error);
    if (result == 0 && selection->contested.count)
        result = sum_again(cli, &query, selection);
    run_set_free(&selection->summed);
    if (result < 0)
        return -1;
    if (!selection->seen && (query_selects_containers(&query) || !is_for_table) && !option(cli, "json"))
        log_notice("no run matches");
    each (bucket, selection->buckets) {
        struct report *sum = PUSH(cli->arena, &selection->reports);

        *sum = sum_result(bucket->sum, 0);
        sum->container = bucket->key;
    }
    return 0;
}

static const char *headline(struct arena *arena, struct report *report, const char *name)
{
    struct sample value = sample_of((report_list){report, 1}, name);

    if (!status_has_value(value.status))
        value = sample_of((report_list){report, 1}, arena_printf(arena, "%s:u", name));
    if (!status_has_value(value.status))
        return "-";
    return arena_printf(arena, "%s%s", value.status ? "~" : "",
                        same(value.unit, "ns") ? duration_format(arena, (uint64_t)value.mean)
                                               : number_short(arena, value.mean));
}

static const char *exit_cell(struct arena *arena, const struct report *report)
{
    const char *exit = exit_format(arena, report) ?: "-";

    return starts_with(exit, "exit ") ? exit + strlen("exit ") : exit;
}

static const char *causes_of(struct arena *arena, const struct report *report)
{
    finding_list findings = findings_of(arena, report);
    strings causes = {0};

    each (finding, findings)
        *PUSH(arena, &causes) = cause_name(finding->cause);
    return causes.count ? join(arena, causes, ",") : "-";
}

static const char *causes_in(struct arena *arena, const struct bucket *bucket)
{
    strings causes = {0};

    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (bucket->causes & 1U << cause)
            *PUSH(arena, &causes) = cause_name(cause);
    return causes.count ? join(arena, causes, ",") : "-";
}

static void add_listing(struct cli *cli, const struct selection *selection)
{
    static const enum style by_outcome[] = {STYLE_PLAIN, STYLE_GOOD, STYLE_WARNING, STYLE_BAD};
    struct columns columns = new_columns(cli, "lrllllllrrrll");
    struct arena *arena = cli->arena;
    bool any_pod = false, sums = selection->by;

    each (report, selection->reports)
        any_pod |= !sums && report->container.pod.name;
    columns_line(&columns, STYLE_BOLD, sums ? "NAME" : "CONTAINER", sums ? "RUNS" : "", sums ? "" : "NAME",
                 sums ? "" : "IMAGE", any_pod ? "POD" : "", sums ? "" : "RUN", "STARTED (UTC)", "OUTCOME", "DURATION",
                 "CPU TIME", "IPC", sums ? "" : "EXIT", "FINDINGS", NULL);
    each (whole, selection->reports) {
        struct report *report = option_own_part(cli, (report_list){whole, 1}).items;
        const struct container *container = &report->container;
        const char *started = time_format(arena, report->started);
        const char *pod = arena_printf(arena, "%s%s%s", container->pod.namespace ?: "",
                                       container->pod.namespace ? "/" : "", container_pod_title(container) ?: "-");

        columns_line(
            &columns, STYLE_PLAIN,
            sums                                                              ? container->name
            : container->name || report_title(arena, report) != container->id ? arena_strndup(arena, container->id, 12)
                                                                              : shorten(arena, container->id, 64),
            sums ? number_grouped(arena, report->runs) : "", sums ? "" : shorten(arena, container->name ?: "-", 64),
            sums ? "" : shorten(arena, container->image ?: "-", 64), any_pod ? shorten(arena, pod, 64) : "",
            arena_strndup(arena, report->run_id, 8), arena_printf(arena, "%.10s %.8s", started, started + 11), NULL);
        columns_add(&columns, by_outcome[report->outcome], outcome_name(report->outcome));
        columns_add(&columns, STYLE_PLAIN,
                    report->outcome == OUTCOME_SKIPPED ? "-" : duration_format(arena, report->duration_ns));
        columns_add(&columns, STYLE_PLAIN, headline(arena, report, "task-clock"));
        columns_add(&columns, STYLE_PLAIN, headline(arena, report, "ipc"));
        columns_add(&columns, STYLE_PLAIN, sums ? "" : exit_cell(arena, report));
        columns_add(&columns, STYLE_WARNING,
                    sums ? causes_in(arena, &selection->buckets.items[whole - selection->reports.items])
                         : causes_of(arena, report));
    }
    columns_render(&columns, "", &cli->out);
}

static int ls(struct cli *cli)
{
    const struct format *format;
    struct selection selection;

    if (option_format(cli, "table", &format) < 0 ||
        select_reports(cli, USUAL_LIMIT, format->write == format_table, &selection) < 0)
        return -1;
    if (format->write == format_table)
        add_listing(cli, &selection);
    else if (cli_deliver_reports(cli, format, selection.reports, true) < 0)
        return -1;
    if (cli_flush(cli) < 0)
        return -1;
    if (selection.more && !option(cli, "limit"))
        log_notice("these are the latest %d runs; --all lists every one", USUAL_LIMIT);
    return 0;
}

static int export(struct cli *cli)
{
    const struct format *format;
    struct selection selection;

    if (option_format(cli, "json", &format) < 0 || select_reports(cli, 0, false, &selection) < 0)
        return -1;
    return cli_deliver_reports(cli, format, selection.reports, true);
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
