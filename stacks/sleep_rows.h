/* Adds up the pieces of a critical path into the rows of `sleeps_table`. */
#pragma once

#include "base/hash_map.h"
#include "model/stacks.h"

/* What a thread waited for. Each string may be NULL, and equal strings are the same pointer. */
struct wait {
    enum sleep_kind kind;
    const char *peer, *function, *thread;
};

struct sleep_row;

/* Start with SLEEP_ROWS. */
struct sleep_rows {
    struct arena *arena;
    struct hash_map by_waits, samples;
    LIST(struct sleep_row *) all;
};

#define SLEEP_ROWS(in) ((struct sleep_rows){in, HASH_MAP(in), HASH_MAP(in), {0}})

/* Adds time of `wait`. `holder` is what the thread that it waited for was itself waiting for; or NULL. */
void sleep_rows_add(struct sleep_rows *rows, const struct wait *wait, const struct wait *holder, uint64_t ns);
/* Adds time of `wait` in which the thread that it waited for was running. Returns the row, for the next function. */
struct sleep_row *sleep_rows_add_running(struct sleep_rows *rows, const struct wait *wait, uint64_t ns);
/* Adds a sample from that time. The row names the function that has most of its samples. `function` may be NULL. */
void sleep_rows_add_sample(struct sleep_rows *rows, struct sleep_row *row, const char *function);
/* Adds the largest rows to the table as they are, and each of the others to a row that has only its kind. */
void sleep_rows_finish(struct sleep_rows *rows, struct table *sleeps);
