/* `oci-perf show`: the latest run of a container, or a file of reports. */
#include "analysis/repeats.h"
#include "analysis/window.h"
#include "analysis/without_setup.h"
#include "cli/options.h"
#include "query/latest.h"
#include "query/load_runs.h"
#include "query/query.h"
#include "query/uncounted.h"
#include "query/windows.h"
#include "store/codec.h"

#include <sys/stat.h>

/* A container that runs uncounted has no run, or only that of an earlier start. */
static int find_latest(struct cli *cli, const char *reference, report_list *runs)
{
    struct latest latest = {0};
    int result = query_latest_named(cli->arena, &cli->config, reference, &latest, &cli->error);

    *runs = latest.runs;
    if (result == 0)
        latest_log_choice(&latest);
    if (result == 0 && runs->items->outcome == OUTCOME_RUNNING)
        return 0;

    running_list uncounted = uncounted_containers(cli->arena, &cli->config);
    if (!running_named(cli->arena, uncounted, reference).count)
        return result;

    const char *advice =
        arena_printf(cli->arena, "%s is running, but is not counted; \"oci-perf adopt %s\" counts it from now on",
                     reference, reference);
    if (result < 0)
        return fail(&cli->error, "%s", advice);
    if (runs->items->outcome != OUTCOME_SKIPPED)
        log_notice("%s", advice);
    return 0;
}

/* Widens `runs` to all repeats of the job if the format sums them up. The table gets a note about the others. */
static int add_repeats(struct cli *cli, const struct format *format, const char *reference, report_list *runs)
{
    const struct report *latest = runs->items;
    report_list repeats;

    if (starts_with(latest->run_id, reference) && !same(latest->container.name, reference))
        return 0;
    if (query_repeats(cli->arena, &cli->config, latest, &repeats, &cli->error) < 0)
        return -1;
    if (format->sums_up_repeats)
        *runs = repeats;
    else if (repeats.count > 1 && format->write == format_table)
        *PUSH(cli->arena, &runs->items->notes) =
            arena_printf(cli->arena,
                         "this is one of %zu runs of one job; \"oci-perf diff\" takes their mean, and \"oci-perf show "
                         "--format markdown %s\" has the mean and range",
                         repeats.count, reference);
    return 0;
}

/* Holds reports back while they are all repeats of one job, since the table then gives their mean. */
struct showing {
    struct report_stream *stream;
    bool may_be_repeats;
    report_list repeats;
    struct collection collection;
};

static void add_all(struct report_stream *stream, report_list reports)
{
    each (report, reports)
        stream_add(stream, stream->text.arena, report);
}

static bool take(void *context, struct arena *arena, const struct report *report)
{
    struct showing *showing = context;
    const char *series = showing->repeats.count ? showing->repeats.items->series : report->series;

    showing->may_be_repeats &= report->series && same(report->series, series);
    if (showing->may_be_repeats)
        return collect_report(&showing->collection, arena, report);
    add_all(showing->stream, showing->repeats);
    showing->repeats.count = 0;
    return stream_add(showing->stream, arena, report);
}

static bool is_bounded(struct time_range range)
{
    return range.since || range.until;
}

/* Adds the window of each run that has one. `are_latest` says that an earlier run of a container may stand in. */
static int add_windows(struct cli *cli, report_list runs, bool are_latest, struct time_range range,
                       struct report_stream *stream)
{
    size_t added = 0;

    each (run, runs) {
        struct report window;

        if ((are_latest ? query_window(cli->arena, &cli->config, run, range, &window, &cli->error)
                        : report_window(cli->arena, run, range.since, range.until, &window, &cli->error)) < 0)
            continue;
        stream_add(stream, cli->arena, &window);
        added++;
    }
    return added && !stream->has_failed ? 0 : -1;
}

static bool is_file(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

static int take_latest(struct cli *cli, const char *reference, struct showing *showing)
{
    report_list found = {0};

    if (find_latest(cli, reference, &found) < 0)
        return is_file(reference) ? fail(&cli->error, "%s; for the file, write ./%s", cli->error.message, reference)
                                  : -1;
    if (found.count == 1 && add_repeats(cli, showing->stream->format, reference, &found) < 0)
        return -1;
    each (report, found)
        take(showing, cli->arena, report);
    return 0;
}

static int show_reference(struct cli *cli, const char *reference, struct time_range range, struct report_stream *stream)
{
    struct showing showing = {stream, .may_be_repeats = stream->format->write == format_table};
    /* A plain word is a container's name, even if a file here has that name too. */
    bool is_path = (strchr(reference, '/') || ends_with(reference, ".json")) && is_file(reference);

    if (is_bounded(range)) {
        report_list runs;

        return (is_path ? load_runs_of_path(cli->arena, reference, &runs, &cli->error)
                        : find_latest(cli, reference, &runs))
                   ?: add_windows(cli, runs, !is_path, range, stream);
    }
    showing.collection = *COLLECTION(&showing.repeats, 0, cli->arena);
    if (is_path ? report_load_each(reference, take, &showing, &cli->error) < 0
                : take_latest(cli, reference, &showing) < 0)
        return -1;
    if (showing.repeats.count > 1) {
        if (!option(cli, "with-setup") && reports_know_setup(showing.repeats))
            showing.repeats = reports_without_setup(cli->arena, showing.repeats);
        showing.repeats.items[0] = report_mean(cli->arena, showing.repeats);
        showing.repeats.count = 1;
    }
    add_all(stream, showing.repeats);
    return stream->has_failed ? -1 : 0;
}

static int show_matching(struct cli *cli, const struct query *query, struct report_stream *stream)
{
    struct latest latest;

    if (cli->operands.count)
        return fail_usage(cli, "name the containers, or select them with options, but not both");
    if (query_latest_matching(cli->arena, &cli->config, query, &latest, &cli->error) < 0)
        return -1;
    latest_log_choice(&latest);
    if (!is_bounded(query->times))
        add_all(stream, latest.runs);
    else if (add_windows(cli, latest.runs, true, query->times, stream) < 0)
        return -1;
    return cli_finish_stream(cli, stream);
}

static int show(struct cli *cli)
{
    const struct format *format;
    struct query query;

    if (option_format(cli, "table", &format) < 0 || option_query(cli, &query) < 0)
        return -1;

    CLEANUP(stream_close) struct report_stream stream = cli_stream(cli, format, false);
    if (query_selects_containers(&query))
        return show_matching(cli, &query, &stream);
    if (expect_operands(cli, 1, SIZE_MAX) < 0)
        return -1;
    each (reference, cli->operands)
        stream.holds_all |= is_same_file(*reference, option(cli, "output"));
    each (reference, cli->operands)
        if (show_reference(cli, *reference, query.times, &stream) < 0)
            return -1;
    return cli_finish_stream(cli, &stream);
}

const struct command show_command = {
    "show",
    "[CONTAINER]...",
    "show a container's latest run, live or ended",
    "Shows the latest run of each container; a running one is read now. A run's id from \"ls\", or a\n"
    "file of reports, may stand for a container; the table gives the mean of a file of repeats.\n"
    "NAMESPACE/POD stands for all the containers of a pod, and NAMESPACE/POD/CONTAINER for one. With\n"
    "options such as --pod or --image, it shows the latest container or pod that matches.\n"
    "--since and --until give the numbers and findings of a window of the run. The output says which\n"
    "window it covers, since the history has steps of 10 s, and longer ones before the last hour.",
    "oci-perf show web\n"
    "oci-perf show --since 07:24 --until 07:26 web\n"
    "oci-perf show shop/cart-0/web\n"
    "oci-perf show --format json 3f2a | jq .metrics\n"
    "oci-perf show --format html -o page.html old new",
    (const struct cli_option[]){
        OPTIONS_CONTAINERS,
        {"since", 0, "TIME", "begin the window at TIME: an age such as 10m, a time of day in UTC, a date, or RFC 3339"},
        {"until", 0, "TIME", "end the window at TIME"},
        OPTION_FORMAT,
        OPTION_JSON,
        OPTION_OUTPUT,
        OPTION_WITH_SETUP,
        {0}},
    .run = show};
