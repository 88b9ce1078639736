/* A table: one value for each of a run's commands, neighbours or the like. The rows are not known in advance. */
#pragma once

#include "base/json_fields.h"
#include "model/status.h"

enum { TABLE_MOST_COLUMNS = 5 };

/* The reason of a sum or mean that is incomplete because a run lacks the number or table. */
#define SOME_LACK_IT "some of the runs have no value for it"

struct table_row {
    const char *cells[TABLE_MOST_COLUMNS]; /* the text columns; each may be NULL, and may be a tenant's text */
    uint64_t value;
};

/* Describes a table that a source emits. The members from `key_count` on are optional. */
struct table_type {
    const char *name;                        /* the report's JSON member that holds the rows, such as "commands" */
    const char *row_name;                    /* the `kind` of its rows in CSV, such as "command" */
    const char *title;                       /* the heading for people, such as "CPU time by command" */
    const char *columns[TABLE_MOST_COLUMNS]; /* the JSON names of a row's cells */
    const char *value_name, *unit;           /* the JSON name of a row's value, and its unit as in struct number_type */
    size_t most_rows;                        /* output lists so many rows, and adds up the others in a rest row */
    size_t key_count;                        /* how many of the first cells identify a row; 0 for all */
    const char *rest;                        /* the first cell of the rest row; NULL for "(all others)" */
    /* These are not stored, so they work only for a type that builtin_table_type knows. */
    const char *feature; /* the name under which a note says why the table is missing; NULL for `name` */
    bool (*is_category)(const struct table_row *row); /* such a row is always listed, whatever `most_rows` is */
    const char *(*label)(struct arena *arena, const struct table_row *row); /* replaces the cells joined by spaces */
    bool is_from_recorder; /* --stacks gives it, so it begins at the program's exec and has no set-up */
    bool has_stacks; /* a row is a stack (see model/stacks.h), so only JSON and the views of stacks list the rows */
};

static inline const char *table_feature(const struct table_type *type)
{
    return type->feature ?: type->name;
}

/* The members of struct table_type that are stored, other than `columns`. */
extern const struct json_field table_type_fields[];

/* Rows are in no order, and several may have one key, until table_ranked merges them. */
struct table {
    struct table_type type;
    enum status status; /* of every row */
    const char *reason; /* why the status is not STATUS_COUNTED; else NULL */
    struct {
        struct table_row *items;
        size_t count, capacity;
    } rows;
};

typedef LIST(struct table) table_list;

/* Appends the row, with copies of its cells in `arena`. A row whose value is 0 is left out. */
void table_add_row(struct arena *arena, struct table *table, struct table_row row);
/* Returns the table as it is output: one row for each key, the largest first, and at most `most_rows` and the rest. */
struct table table_ranked(struct arena *arena, const struct table *table);
/*
 * Returns the table with exactly the rows of `keys`, in that order, and then the rest row, which adds up all others.
 * A row that the table does not list gets the value 0.
 */
struct table table_select(struct arena *arena, const struct table *table, const struct table *keys);
/*
 * The most that the table's rest row may hold of the row with that key; 0 if the row is listed, or cannot be in the
 * rest.
 */
uint64_t table_hidden_bound(struct arena *arena, const struct table *table, const struct table_row *key);
/* The value of the row with that key; 0 if the table does not list it. */
uint64_t table_value(const struct table *table, const struct table_row *key);
/* The row as people read it. The text may be a tenant's. */
const char *table_label(struct arena *arena, const struct table *table, const struct table_row *row);
uint64_t table_total(const struct table *table);
/* Replaces all that the table points to with copies in the interner's arena. */
void table_intern(struct interner *interner, struct table *table);

/* The table called `name`, or NULL. */
struct table *tables_find(table_list tables, const char *name);
/* Adds one run's tables to `sums`, which keeps no pointer to them. `is_first` is true for the sum's first run. */
void tables_add(struct interner *interner, table_list *sums, table_list tables, bool is_first);
/* Returns what `later` has gained since `earlier`, an earlier reading of the same run. The cells are `later`'s. */
table_list tables_subtract(struct arena *arena, table_list later, table_list earlier);
