/* Every format by name, for reports and for comparisons. In each, a tenant's names stay text. */
#pragma once

#include "analysis/comparison.h"
#include "render/format.h"

typedef void comparison_formatter(struct text *out, const struct comparison *comparison,
                                  const struct format_options *options);

struct format {
    const char *name;
    const char *extension; /* that a file in it has, if that tells the format; or NULL */
    formatter *write;
    comparison_formatter *write_comparison; /* NULL if it has only the sides' runs, and no verdict */
    bool is_document;                       /* two cannot be joined */
    bool sums_up_repeats;
    bool needs_all_at_once; /* it cannot be given its reports in parts */
};

#define FORMAT_NAMES                                                                                                   \
    "table, json, markdown, html, csv, perf-csv, perf-json, prometheus, benchstat, bencher, github-benchmark"
/* The table of "ls", with a line for each run or sum. It has no name, and can only be written to a stream. */
extern const struct format run_list_format;
/* The names of the numbers that it shows, up to NULL. */
extern const char *const run_list_numbers[];

/* Both give NULL if there is none. */
const struct format *format_find(const char *name);
const struct format *format_of_file(const char *path);
bool format_is_perfs(const struct format *format);
void format_comparison(const struct format *format, struct text *out, const struct comparison *comparison,
                       const struct format_options *options);
