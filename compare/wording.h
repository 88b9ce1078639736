/* A comparison in words and figures, the same in every format. Any of these may hold a tenant's text. */
#pragma once

#include "compare/comparison.h"
#include "report/columns.h"

/* A value with its unit: "1.25 s", "40.2 MiB", "20,025". */
const char *quantity_shown(struct arena *arena, double value, const char *unit);
/* The same for a figure's middle, after a "~" if it is estimated or incomplete. "-" if it has no value. */
const char *middle_shown(const struct comparison *comparison, const struct figure *figure);
/* "101–110 ms"; "" if all runs are alike. */
const char *range_shown(struct arena *arena, const struct figure *figure);
/* "+4.1%" or "from 0"; "" if it is not known. */
const char *change_shown(struct arena *arena, const struct change *change);
/* "+2.0% to +6.3%"; "" if it is not known. */
const char *interval_shown(struct arena *arena, const struct change *change);
/* "significant", "within the noise" or the like; or why the sides cannot be compared. */
const char *judgement_shown(const struct comparison *comparison, const struct row *row, size_t side);
/* Whether a table of the first side and that one has a line for it. comparison_remarks tells of the others. */
bool row_is_shown(const struct row *row, size_t side);

/* The cells of a table's line, by which the first side and that one are compared; or of the only side. */
strings row_cells(const struct comparison *comparison, const struct row *row, size_t side);
strings heading_cells(const struct comparison *comparison, size_t side);
/* For each of those, whether any line has something in it. */
const bool *columns_in_use(const struct comparison *comparison, size_t side);
/* 'l' or 'r' for each of those. */
const char *cell_alignment(const struct comparison *comparison);

/* "app:1 ./bench (localhost/app:1, commit=4f2a, 10 runs)". */
const char *side_shown(struct arena *arena, const struct side *side);
/* One or two sentences on whether that side is slower than the first, with the main cause. */
const char *verdict_shown(const struct comparison *comparison, size_t side);
/* NULL if that side is no slower. */
const char *main_cause_name(const struct comparison *comparison, size_t side);
/* The method, outliers, the set-up, and what was left out or estimated. */
strings comparison_remarks(const struct comparison *comparison);

struct statement {
    const char *text;
    enum style style;
};
typedef LIST(struct statement) statement_list;

/* For each side but the first, its verdict in STYLE_BOLD and then its causes. */
statement_list comparison_verdicts(const struct comparison *comparison);
/* The rulings, then the warnings. */
statement_list comparison_rulings(const struct comparison *comparison);
