/* The list of output formats, for reports and for comparisons. */
#pragma once

#include "analysis/comparison.h"
#include "render/format.h"

typedef void comparison_formatter(struct text *out, const struct comparison *comparison,
                                  const struct format_options *options);
comparison_formatter comparison_as_table, comparison_as_json, comparison_as_markdown, comparison_as_html;

struct format {
    const char *name;
    const char *extension; /* of a file name that selects this format, or NULL */
    formatter *write;
    comparison_formatter *write_comparison; /* NULL if the format can hold only runs, and no verdict */
    bool is_document;                       /* two outputs cannot be concatenated */
    bool sums_up_repeats;                   /* shows the repeats of a job as one result */
    bool includes_setup;                    /* its values include the runtime's set-up, whatever the options say */
    bool needs_all_at_once;                 /* the formatter cannot take its reports in parts */
    bool needs_stacks;                      /* it has nothing but stacks */
};

#define FORMAT_NAMES                                                                                                   \
    "table, json, markdown, html, csv, perf-csv, perf-json, prometheus, benchstat, bencher, github-benchmark, "        \
    "folded, pprof"
/* The table of "ls", with a line for each run or sum. It has no name, and can only be written to a stream. */
extern const struct format run_list_format;
/* The names of the numbers that run_list_format shows, ended by NULL. */
extern const char *const run_list_numbers[];

/* The format with that name, or for the extension of `path`, which may be NULL. Both return NULL if there is none. */
const struct format *format_find(const char *name);
const struct format *format_of_file(const char *path);
/* Whether `format` is the CSV or the JSON of perf stat. */
bool format_is_perfs(const struct format *format);
/* Fails if `format` has nothing but stacks, and none of `reports` has any. */
int format_check_stacks(const struct format *format, report_list reports, struct error *error);
/* Appends the comparison to `out`; or the sides' runs, if `format` has no form for a comparison. */
void format_comparison(const struct format *format, struct text *out, const struct comparison *comparison,
                       const struct format_options *options);
