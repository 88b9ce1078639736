/* Writes a trend as a table for a terminal, as JSON, or as an HTML page. */
#pragma once

#include "analysis/trend.h"
#include "render/format.h"

void trend_as_table(struct text *out, const struct trend *trend, const struct format_options *options);
void trend_as_json(struct text *out, const struct trend *trend, const struct format_options *options);
void trend_as_html(struct text *out, const struct trend *trend, const struct format_options *options);
