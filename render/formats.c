#include "render/formats.h"

#include "model/stacks.h"

static const struct format formats[] = {
    {"table", NULL, format_table, .write_comparison = comparison_as_table},
    {"json", ".json", format_json, .write_comparison = comparison_as_json, .includes_setup = true},
    {"markdown", ".md", format_markdown, comparison_as_markdown, .sums_up_repeats = true},
    {"html", ".html", format_html, comparison_as_html, .is_document = true, .sums_up_repeats = true},
    {"csv", ".csv", .write = format_csv, .includes_setup = true},
    {"perf-csv", NULL, .write = format_perf_csv, .includes_setup = true},
    {"perf-json", NULL, .write = format_perf_json, .includes_setup = true},
    {"prometheus", ".prom", format_prometheus, .is_document = true, .includes_setup = true},
    {"benchstat", NULL, format_benchstat, .sums_up_repeats = true, .needs_all_at_once = true},
    {"bencher", NULL, format_bencher, .is_document = true, .sums_up_repeats = true, .needs_all_at_once = true},
    {"github-benchmark", NULL, format_github_benchmark, .is_document = true, .sums_up_repeats = true,
     .needs_all_at_once = true},
    {"folded", ".folded", format_folded, .sums_up_repeats = true, .needs_all_at_once = true, .needs_stacks = true},
    {"pprof", ".pprof", format_pprof, .is_document = true, .sums_up_repeats = true, .needs_all_at_once = true,
     .needs_stacks = true},
};

const struct format *format_find(const char *name)
{
    for (size_t i = 0; i < LENGTH(formats); i++)
        if (same(name, formats[i].name))
            return &formats[i];
    return NULL;
}

const struct format *format_of_file(const char *path)
{
    for (size_t i = 0; path && i < LENGTH(formats); i++)
        if (formats[i].extension && ends_with(path, formats[i].extension))
            return &formats[i];
    return NULL;
}

bool format_is_perfs(const struct format *format)
{
    return format->write == format_perf_csv || format->write == format_perf_json;
}

int format_check_stacks(const struct format *format, report_list reports, struct error *error)
{
    const char *reason = NULL;

    each (report, reports) {
        const struct table *stacks = tables_find(report_stack_tables(report), stacks_table.name);

        if (stacks && status_has_value(stacks->status))
            return 0;
        reason = reason ?: stacks ? stacks->reason : NULL;
    }
    if (!format->needs_stacks)
        return 0;
    return fail(error, "the format %s needs stacks, and there are none: %s", format->name,
                reason ?: "\"run\" and \"stat\" record them with --stacks");
}

void format_comparison(const struct format *format, struct text *out, const struct comparison *comparison,
                       const struct format_options *options)
{
    struct format_options of_sides = *options;
    report_list runs = {0};

    if (format->write_comparison) {
        format->write_comparison(out, comparison, options);
        return;
    }
    /* Marks each side's runs as repeats of one job, which the runs that `diff` is given need not be. */
    each (side, comparison->whole_sides) {
        each (run, side->runs) {
            struct report *copy = PUSH(comparison->arena, &runs);

            *copy = *run;
            copy->series = copy->side = side->letter;
            copy->interim_tests = 0;
        }
    }
    of_sides.as_list = false;
    format->write(out, runs, &of_sides);
}
