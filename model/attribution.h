/* The two tables of attribution: which commands used a container's CPU time, and whom it waited behind for a CPU. */
#pragma once

#include "model/table.h"

/* The cells of a row of `waits_table`. The id and name are a neighbour's; a row without an id is a category. */
enum { WAIT_BEHIND, WAIT_ID, WAIT_NAME };

/* The values of the cell WAIT_BEHIND. */
#define BEHIND_CONTAINER "container"
#define BEHIND_SELF "self"
#define BEHIND_HOST "host"
#define BEHIND_LIMIT "limit"

extern const struct table_type commands_table, waits_table;

/* Whether a row of `waits_table` is time in which another container or the host had the CPU. */
bool wait_is_behind_others(const struct table_row *wait);
