/* The tables of a comparison as cells of text, the same in every format. Any cell may hold a tenant's text. */
#pragma once

#include "analysis/comparison.h"

struct cell_row {
    strings cells;
    bool is_highlighted;
};

struct cell_table {
    const char *alignment; /* 'l' or 'r' for each column; 'd' for a range, which is dimmed and may be left out */
    strings heading;
    LIST(struct cell_row) rows;
};

enum row_choice {
    ROWS_ALL,
    ROWS_NOTABLE, /* those that a rule names, or that changed; all of a summary that has no rule */
    ROWS_OTHER,
};

typedef LIST(struct cell_table) cell_tables;

/*
 * Sets that side beside the first side; with 0, shows the only side. The first table has the numbers, and one follows
 * for each of the runs' own tables. Empty columns and tables are left out.
 */
cell_tables side_tables(const struct comparison *comparison, size_t side, enum row_choice choice);
/* A row for each side, with its duration, its CPU time, what the rules name, its verdict and its main cause. */
cell_tables summary_table(const struct comparison *comparison);

/* Whether the first side or that one lacks the number, so that their table has no line for it. */
bool row_is_absent(const struct row *row, size_t side);
/* Also false for a resource that is 0 throughout. */
bool row_is_shown(const struct row *row, size_t side);
/* Whether the number changed significantly, and is not a rate that only followed the duration. */
bool row_is_highlighted(const struct comparison *comparison, const struct row *row, size_t side);
