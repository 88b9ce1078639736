/* Turns the call tree into the rows of a table of stacks, of bounded size. */
#pragma once

#include "stacks/call_tree.h"

/*
 * Adds a row for each stack that has `weight`. The locations must have been named. `event` is the cell STACK_EVENT.
 * Past the table's bounds, the smallest stacks keep only their innermost function and their innermost own function.
 * Returns the weight of the stacks that were shortened in that way, or added to the row for all others.
 */
uint64_t stack_rows_add(struct arena *arena, const struct call_tree *tree, enum weight weight, const char *event,
                        struct table *table);
