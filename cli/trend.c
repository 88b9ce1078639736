/* `oci-perf trend`: one number over the stored runs, or over files of them. */
#include "analysis/trend.h"
#include "cli/options.h"
#include "query/query.h"
#include "query/run_files.h"
#include "render/trend.h"

#include <unistd.h>

struct gathering {
    struct trend *trend;
    const struct query *query;
};

static bool take(void *context, struct arena *arena, const struct report *report)
{
    const struct gathering *gathering = context;

    (void)arena;
    if (report->outcome != OUTCOME_RUNNING && query_matches(gathering->query, report))
        trend_add(gathering->trend, report);
    return true;
}

static int gather(struct cli *cli, strings paths, struct query *query, struct trend *trend)
{
    struct gathering gathering = {trend, query};

    query->fresh = false;
    if (!paths.count)
        return query_each(&cli->config, query, take, &gathering, &cli->error);
    each (path, paths) {
        SCOPED_ARENA(scratch);

        if (access(*path, F_OK) < 0)
            return fail_errno(&cli->error, "%s (to choose stored runs, use --name, --image or --label)", *path);

        struct run_files *files = run_files_open(&scratch, *path, false, &cli->error);
        if (!files)
            return -1;

        const struct side side = run_files_side(files);
        side_each_run(&side, take, &gathering);
        if (files->has_failed)
            return fail(&cli->error, "%s", files->error.message);
    }
    return 0;
}

static int explain_emptiness(struct cli *cli, const struct trend *trend)
{
    strings remarks = trend_remarks(trend);

    if (trend->lack_value && !trend->reason)
        return fail(&cli->error, "no run has a number \"%s\"%s", trend->number,
                    did_you_mean(cli->arena, trend->number, trend->other_numbers));
    if (remarks.count)
        return fail(&cli->error, "there is no run to show. %s", join(cli->arena, remarks, ". "));
    return fail(&cli->error, "no run matches");
}

static int run(struct cli *cli)
{
    struct trend trend = {cli->arena, .label_key = option(cli, "by"), .with_setup = option(cli, "with-setup")};
    const struct format *format;
    struct query query;

    if (expect_operands(cli, 1, SIZE_MAX) < 0 || option_format(cli, "table", &format) < 0 ||
        option_query(cli, &query) < 0)
        return -1;
    if (!strings_contain(STRINGS("table", "json", "html"), format->name))
        return fail_usage(cli, "a trend is a table, json or html, and not %s", format->name);
    trend.number = cli->operands.items[0];

    strings paths = {cli->operands.items + 1, cli->operands.count - 1};
    if (option_spare_inputs(cli, paths) < 0 || gather(cli, paths, &query, &trend) < 0)
        return -1;
    if (!trend.lines.count)
        return explain_emptiness(cli, &trend);
    trend_finish(&trend);

    CLEANUP(stream_close) struct report_stream stream = cli_stream(cli, format, false);
    struct text *out = stream_begin_text(&stream);
    (same(format->name, "html")   ? trend_as_html
     : same(format->name, "json") ? trend_as_json
                                  : trend_as_table)(out, &trend, &stream.options);
    return stream_finish_text(&stream);
}

const struct command trend_command = {
    "trend",
    "NUMBER [FILE]...",
    "follow one number across commits or across time",
    "Shows an event, a metric, a resource or duration_time for each job, the oldest first: the mean\n"
    "of each set of repeats, or with --by of each value of a label. It reads the stored runs, or else\n"
    "the files and directories of reports that are named.",
    "oci-perf trend task-clock --by commit --image app\n"
    "oci-perf trend memory_peak --name nightly --since 30d -o memory.html\n"
    "oci-perf trend duration_time --by commit results/",
    (const struct cli_option[]){{"by", 0, "LABEL", "one point for each value of that label, such as commit"},
                                OPTIONS_CONTAINERS,
                                OPTIONS_TIMES,
                                {"format", 'f', "FORMAT", "one of: table, json, html"},
                                OPTION_JSON,
                                OPTION_OUTPUT,
                                OPTION_WITH_SETUP,
                                {0}},
    .run = run};
