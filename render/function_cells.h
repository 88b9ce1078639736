/*
 * The tables of functions and sleeps that the terminal, Markdown and HTML share. They have
 * the form of render/cells.h.
 */
#pragma once

#include "analysis/side_stacks.h"
#include "render/columns.h"

/* The top functions of one run or side. Has no rows if `tables` has no stacks. */
struct columns function_cells(struct arena *arena, table_list tables);
/* The functions that have grown most from side A to the side `letter`. Has no rows unless both have stacks. */
struct columns function_change_cells(struct arena *arena, table_list a, table_list b, const char *letter);
/* The largest sleeps of either side. Has no rows unless both have measured their sleeps. */
struct columns sleep_change_cells(struct arena *arena, table_list a, table_list b, const char *letter);
/* "CPU time by function", or "page-faults by function". */
const char *stacks_title(struct arena *arena, const struct table *stacks);
