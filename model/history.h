/*
 * A run's history: readings of its totals, 10 s apart for the last hour and ever further apart before. The difference
 * between two readings gives the numbers of a window. Unlike a timeline, it is exact, and stays fine in a long run.
 */
#pragma once

#include "model/history_layout.h"
#include "model/resource.h"

/* A column of a reading is an enum history_total, or one of these. */
enum {
    COLUMN_OOM_KILLS = HISTORY_TOTALS,
    COLUMN_PIDS_REFUSED,
    COLUMN_SUSPENDED, /* ns */
    /* The rest are levels, and not totals. */
    COLUMN_MEMORY, /* bytes, like the next two */
    COLUMN_ANON,
    COLUMN_MEMORY_LIMIT,
    COLUMN_MILLICPUS_LIMIT,
    HISTORY_COLUMNS,
};

typedef LIST(struct history_reading) reading_list;

/* Which column has which number is told by each number's `history_column`. */
struct history {
    reading_list readings; /* none; or from one at the run's start with all zero, to one at its latest reading */
    uint64_t started;      /* the wall-clock time of the first, by the clock as it was set at the last */
    bool is_from_timeline; /* so that each value is an estimate, and there are no levels. Not stored. */
    bool estimates_throttling;
};

uint64_t reading_get(const struct history_reading *reading, unsigned column);
void reading_set(struct history_reading *reading, unsigned column, uint64_t value);
/* The column that keeps a resource; HISTORY_COLUMNS if there is none. */
unsigned resource_column(enum resource resource);
/* A reading's wall-clock time. */
uint64_t history_time(const struct history *history, const struct history_reading *reading);
/* Whether no total differs between two readings, so that the container did nothing between them. */
bool readings_are_equal(const struct history_reading *a, const struct history_reading *b);

/*
 * Makes a history's readings from `found`, which may be in any order and have duplicates, and is reordered. Leaves out
 * readings that are not before `latest`, and those within a stretch in which nothing changed.
 */
reading_list readings_arrange(struct arena *arena, reading_list found, const struct history_reading *latest);
