/* A report's tables as JSON: the member "tables", which has their statuses, and a member with the rows of each. */
#pragma once

#include "model/table.h"

/* Writes into the JSON object that is open. Stacks also give the members "frames" and "functions". */
void tables_put(struct json_writer *writer, table_list tables);
/* Writes only "functions", and the rows of the tables that have no stacks. */
void tables_put_without_stacks(struct json_writer *writer, table_list tables);
/* Appends the tables of the object `root`, which may be NULL. They point into it. Fails for a damaged table. */
int tables_get(struct arena *arena, const struct json *root, table_list *tables, struct error *error);
