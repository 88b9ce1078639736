/* The parts of an HTML page that needs no script, font or request. Each function escapes the text that it is given. */
#pragma once

#include "analysis/comparison.h"
#include "analysis/trend.h"
#include "render/columns.h"

/* Appends all that comes before the page's contents, with the heading "oci-perf" if `has_heading` is set. */
void html_begin(struct text *out, bool has_heading);
#define HTML_END "</body></html>\n"
/* A copy of `text` that is safe as an element's text or an attribute's value. NULL gives "". */
const char *escaped(struct arena *arena, const char *text);
/* Appends a bulleted list, or nothing if there are no items. */
void html_add_list(struct text *out, strings items);
/* Appends a table of the form that render/cells.h describes. */
void html_add_table(struct text *out, const struct columns *table);
/* Appends a section with the id "rNUMBER" that shows `report`. A NULL `heading` stands for the report's title. */
void html_add_report(struct text *out, const struct report *report, size_t number, const char *heading);

/* Appends charts of the report's history, or of its timeline; nothing for a run of under 10 s. */
void html_add_history(struct text *out, const struct report *report);

/*
 * Appends a flame graph of `stacks`. Unless `before` is NULL, it shows how the side `letter` has changed from those of
 * A.
 */
void html_add_flame_graph(struct text *out, const struct table *before, const struct table *stacks, const char *letter);

/* Appends a plot of the row's number, with a lane for each side and a dot for each run. */
void plot_runs(struct text *out, const struct comparison *comparison, const struct row *row);
/* Appends a bar for each side, as long as its duration, divided into CPU time, stalls and idle time. */
void plot_time(struct text *out, const struct comparison *comparison);
/* Appends a chart of the mean and range at each point of `line`. */
void plot_trend(struct text *out, const struct trend *trend, const struct trend_line *line);
