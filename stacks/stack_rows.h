/* Turns the stored stacks into the rows of a table, of bounded size. */
#pragma once

#include "stacks/stack_store.h"

/*
 * Adds a row for each stack that has `weight`. The locations must have been named. `event` is the cell STACK_EVENT. If
 * there are too many, only a sample of the rare stacks is kept, each with the weight of those that it stands for. So
 * the estimate for each function stays unbiased. Returns whether that was necessary. The bounds are shared by `runs`
 * runs.
 */
bool stack_rows_add(struct arena *arena, const struct stack_store *store, enum weight weight, const char *event,
                    size_t runs, struct table *table);
