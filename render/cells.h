/* Chooses the rows and cells of a comparison's tables, which are the same for a terminal, Markdown and HTML. */
#pragma once

#include "analysis/comparison.h"
#include "render/columns.h"

/*
 * Each table's first row is its heading, and a highlighted row has STYLE_WARNING. The alignment 'd' marks a column of
 * ranges, which is dimmed and may be left out. A cell may hold a tenant's text, and is not escaped for any markup.
 */
typedef LIST(struct columns) cell_tables;

/* A row is notable if a rule names it or its number changed. With one side and no rule, every row is notable. */
enum row_choice { ROWS_ALL, ROWS_NOTABLE, ROWS_OTHER };

/*
 * The tables that set `side` beside the first side; with `side` 0, the first side alone. The table of numbers comes
 * first, then the functions if there are stacks, and then each table that the runs have. Empty columns and tables are
 * left out.
 */
cell_tables side_tables(const struct comparison *comparison, size_t side, enum row_choice choice);
/* One table with a row for each side: its verdict, duration, CPU time, the numbers that rules name, and main cause. */
cell_tables summary_table(const struct comparison *comparison);

/* Whether the number is missing from both the first side and `side`; for a resource or a table's row, from either. */
bool row_is_absent(const struct row *row, size_t side);
/* False if the row is absent, and for a resource or a table's row that is 0 in every run and that no rule names. */
bool row_is_shown(const struct row *row, size_t side);
/* Whether the number changed significantly, and is not a rate that changed only because the duration did. */
bool row_is_highlighted(const struct comparison *comparison, const struct row *row, size_t side);
