/* The table of "ls". It is printed as it grows, with its heading again wherever a column has had to widen. */
#pragma once

#include "query/groups.h"

enum { RUN_TABLE_COLUMNS = 13 };

/* What it needs of a sum. The list ends with NULL. */
extern const char *const run_table_numbers[];

/* Start with its `cli`, and whether it is of sums. */
struct run_table {
    struct cli *cli;
    bool is_of_sums;
    bool has_pods, is_begun;
    size_t widths[RUN_TABLE_COLUMNS];
    struct arena arena; /* of the rows that are not printed yet */
    struct columns columns;
};

void run_table_close(struct run_table *table);
int run_table_add_run(struct run_table *table, const struct report *report);
int run_table_add_sum(struct run_table *table, const struct bucket *bucket);
int run_table_finish(struct run_table *table);
