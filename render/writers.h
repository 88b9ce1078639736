/* What the table of formats is made of. */
#pragma once

#include "analysis/comparison.h"
#include "render/format.h"

formatter format_markdown, format_html, format_benchstat, format_bencher, format_github_benchmark;

void comparison_as_table(struct text *out, const struct comparison *comparison, const struct format_options *options);
void comparison_as_json(struct text *out, const struct comparison *comparison, const struct format_options *options);
void comparison_as_markdown(struct text *out, const struct comparison *comparison,
                            const struct format_options *options);
void comparison_as_html(struct text *out, const struct comparison *comparison, const struct format_options *options);
