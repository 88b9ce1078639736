#include "model/table.h"

#include "model/number.h"

/* A sum keeps this many times as many rows as it lists, so that a row that starts small can still rise to the top. */
enum { SUM_HEADROOM = 16 };

const struct json_field table_type_fields[] = {
    FIELD(table_type, "name", name, ALWAYS),
    FIELD(table_type, "row_name", row_name, ALWAYS),
    FIELD(table_type, "title", title, ALWAYS),
    FIELD(table_type, "value_name", value_name, ALWAYS),
    FIELD(table_type, "unit", unit, ALWAYS),
    FIELD(table_type, "most_rows", most_rows, ALWAYS),
    FIELD(table_type, "key_count", key_count, IF_SET),
    FIELD(table_type, "rest", rest, IF_SET),
    {0},
};

/* Keeps the row's pointers. The list has a capacity of its own, because merging shortens it again and again. */
static void append(struct arena *arena, struct table *table, struct table_row row)
{
    if (table->rows.count >= table->rows.capacity) {
        struct table_row *rows = NEW(arena, struct table_row, 2 * table->rows.count + 4);
        each (old, table->rows)
            rows[old - table->rows.items] = *old;
        table->rows.items = rows;
        table->rows.capacity = 2 * table->rows.count + 4;
    }
    table->rows.items[table->rows.count++] = row;
}

void table_add_row(struct arena *arena, struct table *table, struct table_row row)
{
    if (!row.value)
        return;
    for (size_t i = 0; i < TABLE_MOST_COLUMNS; i++)
        row.cells[i] = arena_strdup(arena, row.cells[i]);
    append(arena, table, row);
}

static int compare_keys(const void *left, const void *right, void *type)
{
    const struct table_row *a = left, *b = right;
    size_t keys = MIN(((const struct table_type *)type)->key_count ?: SIZE_MAX, TABLE_MOST_COLUMNS);
    int order = 0;

    for (size_t i = 0; i < keys && !order; i++)
        order = a->cells[i] && b->cells[i] ? strcmp(a->cells[i], b->cells[i]) : ORDER(!a->cells[i], !b->cells[i]);
    return order;
}

static struct table_row rest_row(const struct table *table, uint64_t value)
{
    return (struct table_row){{table->type.rest ?: "(all others)"}, value};
}

static bool is_rest(struct table *table, const struct table_row *row)
{
    const struct table_row rest = rest_row(table, 0);

    return compare_keys(row, &rest, &table->type) == 0;
}

static bool is_category(const struct table *table, const struct table_row *row)
{
    return table->type.is_category && table->type.is_category(row);
}

/* Sorts the rows by key, and adds up those of one key. A cell that is no key is taken from any row that has it. */
static void merge_equal_keys(struct table *table)
{
    struct table_row *rows = table->rows.items;
    size_t kept = 0;

    if (rows)
        qsort_r(rows, table->rows.count, sizeof *rows, compare_keys, &table->type);
    each (row, table->rows) {
        if (!kept || compare_keys(&rows[kept - 1], row, &table->type) != 0) {
            rows[kept++] = *row;
            continue;
        }
        rows[kept - 1].value += MIN(row->value, UINT64_MAX - rows[kept - 1].value);
        for (size_t i = 0; i < TABLE_MOST_COLUMNS; i++)
            rows[kept - 1].cells[i] = rows[kept - 1].cells[i] ?: row->cells[i];
    }
    table->rows.count = kept;
}

static struct table merged_copy(struct arena *arena, const struct table *table)
{
    struct table copy = *table;

    copy.rows.items = arena_copy(arena, table->rows.items, table->rows.count, sizeof *table->rows.items);
    copy.rows.capacity = copy.rows.count;
    merge_equal_keys(&copy);
    return copy;
}

/* For a table that is sorted by key. NULL if it has no row with the key of `wanted`. */
static struct table_row *find_row(struct table *table, const struct table_row *wanted)
{
    for (size_t low = 0, high = table->rows.count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = compare_keys(wanted, &table->rows.items[middle], &table->type);
        if (order == 0)
            return &table->rows.items[middle];
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

/* The most that a row which the table does not list can have, as a part of the rest row. */
static uint64_t hidden_bound(struct table *table)
{
    const struct table_row key = rest_row(table, 0);
    uint64_t rest = 0, smallest = UINT64_MAX;
    size_t listed = 0;

    each (row, table->rows) {
        if (is_rest(table, row)) {
            rest += row->value;
        } else if (!is_category(table, row)) {
            smallest = MIN(smallest, row->value);
            listed++;
        }
    }
    if (listed >= table->type.most_rows)
        return MIN(rest, smallest);
    /* A rest row that is also a category is there even when nothing was left out. */
    return is_category(table, &key) ? 0 : rest;
}

uint64_t table_hidden_bound(struct arena *arena, const struct table *table, const struct table_row *key)
{
    struct table all = merged_copy(arena, table);

    return is_category(&all, key) || find_row(&all, key) ? 0 : hidden_bound(&all);
}

/* Whether `other` has a row that `table`, which is sorted by key, may have added to its rest row. */
static bool may_hide_row_of(struct table *table, const struct table *other)
{
    each (row, other->rows)
        if (!is_category(table, row) && !find_row(table, row))
            return hidden_bound(table);
    return false;
}

static int compare_values(const void *left, const void *right, void *context)
{
    const struct table_row *a = left, *b = right;
    struct table *table = context;

    return ORDER(is_rest(table, a) && !is_category(table, a), is_rest(table, b) && !is_category(table, b))
               ?: ORDER(b->value, a->value) ?: compare_keys(a, b, &table->type);
}

static void sort_by_value(struct table *table)
{
    if (table->rows.items)
        qsort_r(table->rows.items, table->rows.count, sizeof *table->rows.items, compare_values, table);
}

/* Adds all but the `most` largest rows to the rest row. The table ends up sorted by key. */
static void keep_largest(struct table *table, size_t most)
{
    size_t listed = 0;

    sort_by_value(table);
    each (row, table->rows)
        if (!is_category(table, row) && ++listed > most)
            *row = rest_row(table, row->value);
    merge_equal_keys(table);
}

struct table table_ranked(struct arena *arena, const struct table *table)
{
    struct table ranked = merged_copy(arena, table);

    keep_largest(&ranked, ranked.type.most_rows);
    sort_by_value(&ranked);
    return ranked;
}

static void worsen(struct table *table, enum status status, const char *reason)
{
    if (status > table->status) {
        table->status = status;
        table->reason = reason;
    }
}

struct table table_select(struct arena *arena, const struct table *table, const struct table *keys)
{
    struct table all = merged_copy(arena, table), selected = {table->type, table->status, .reason = table->reason};

    each (key, keys->rows) {
        const struct table_row *found = find_row(&all, key);
        if (is_rest(&all, key))
            continue;
        append(arena, &selected, *key);
        selected.rows.items[selected.rows.count - 1].value = found ? found->value : 0;
    }
    append(arena, &selected, rest_row(table, excess(table_total(table), table_total(&selected))));
    return selected;
}

uint64_t table_value(const struct table *table, const struct table_row *key)
{
    struct table_type type = table->type;
    uint64_t value = 0;

    each (row, table->rows)
        if (compare_keys(row, key, &type) == 0)
            value += MIN(row->value, UINT64_MAX - value);
    return value;
}

const char *table_label(struct arena *arena, const struct table *table, const struct table_row *row)
{
    strings cells = {0};

    if (table->type.label)
        return table->type.label(arena, row);
    for (size_t i = 0; i < TABLE_MOST_COLUMNS; i++)
        if (row->cells[i])
            *PUSH(arena, &cells) = row->cells[i];
    return join(arena, cells, " ");
}

uint64_t table_total(const struct table *table)
{
    uint64_t total = 0;

    each (row, table->rows)
        total += MIN(row->value, UINT64_MAX - total);
    return total;
}

static void intern_cells(struct interner *interner, const char **cells)
{
    for (size_t i = 0; i < TABLE_MOST_COLUMNS; i++)
        cells[i] = intern(interner, cells[i]);
}

void table_intern(struct interner *interner, struct table *table)
{
    *table = merged_copy(interner->arena, table);
    table->reason = intern(interner, table->reason);
    intern_fields(interner, table_type_fields, &table->type);
    intern_cells(interner, table->type.columns);
    each (row, table->rows)
        intern_cells(interner, row->cells);
}

struct table *tables_find(table_list tables, const char *name)
{
    each (table, tables)
        if (same(table->type.name, name))
            return table;
    return NULL;
}

/* `sum` is sorted by key, before and after. */
static void add_rows(struct interner *interner, struct table *sum, const struct table *table)
{
    SCOPED_ARENA(scratch);
    struct table more = merged_copy(&scratch, table);

    worsen(sum, more.status, intern(interner, more.reason));
    if (may_hide_row_of(&more, sum) || may_hide_row_of(sum, &more))
        worsen(sum, STATUS_INCOMPLETE, "in some runs, a row's value may be part of the row for all others");
    each (row, more.rows) {
        intern_cells(interner, row->cells);
        append(interner->arena, sum, *row);
    }
    merge_equal_keys(sum);
    if (sum->rows.count / SUM_HEADROOM > sum->type.most_rows)
        keep_largest(sum, sum->type.most_rows * SUM_HEADROOM / 2);
    if (table_total(sum) == UINT64_MAX)
        worsen(sum, STATUS_INCOMPLETE, COUNT_OVERFLOW_REASON);
}

void tables_add(struct interner *interner, table_list *sums, table_list tables, bool is_first)
{
    each (table, tables) {
        struct table *sum = tables_find(*sums, table->type.name);
        bool was_lacking = sum ? !status_has_value(sum->status) : !is_first;
        if (!sum) {
            sum = PUSH(interner->arena, sums);
            *sum = (struct table){table->type, table->status, .reason = table->reason};
            table_intern(interner, sum);
        }
        if (!status_has_value(table->status))
            continue;
        if (was_lacking) {
            sum->status = STATUS_INCOMPLETE;
            sum->reason = SOME_LACK_IT;
        }
        add_rows(interner, sum, table);
    }
    each (sum, *sums) {
        const struct table *table = tables_find(tables, sum->type.name);
        if (!table || !status_has_value(table->status))
            worsen(sum, STATUS_INCOMPLETE, SOME_LACK_IT);
    }
}

static void subtract(struct arena *arena, struct table *table, const struct table *earlier_table)
{
    struct table later = merged_copy(arena, table), earlier = merged_copy(arena, earlier_table);

    table->rows.count = table->rows.capacity = 0;
    worsen(table, earlier.status, earlier.reason);
    if (!status_has_value(table->status))
        return;
    /* A row that the earlier table does not list is taken to have had the most that it can have had. */
    uint64_t hidden = hidden_bound(&earlier);
    const struct table_row rest_key = rest_row(table, 0);
    if (may_hide_row_of(&earlier, &later) || (is_category(table, &rest_key) && hidden_bound(&later)))
        worsen(table, STATUS_INCOMPLETE, "a part of a row's value may be in the row for all others");
    each (row, later.rows) {
        const struct table_row *before = find_row(&earlier, row);
        struct table_row gain = *row;
        gain.value = excess(row->value, before ? before->value : is_category(table, row) ? 0 : hidden);
        if (gain.value && !is_rest(table, row))
            append(arena, table, gain);
    }
    uint64_t rest = excess(excess(table_total(&later), table_total(&earlier)), table_total(table));
    if (rest)
        append(arena, table, rest_row(table, rest));
}

table_list tables_subtract(struct arena *arena, table_list later, table_list earlier)
{
    later.items = arena_copy(arena, later.items, later.count, sizeof *later.items);
    each (table, later)
        if (tables_find(earlier, table->type.name))
            subtract(arena, table, tables_find(earlier, table->type.name));
    return later;
}
