#include "render/cells.h"

#include "analysis/quantity.h"
#include "metrics/program.h"
#include "model/ending.h"
#include "model/stacks.h"
#include "render/function_cells.h"
#include "render/wording.h"

#include <math.h>

/* Without repeats nothing is significant, so a row is notable from this change on. */
#define LEAST_NOTABLE_PERCENT 10
/* An input of a metric explains the metric's change if its own change is at least this share of it. */
#define LEAST_EXPLAINING_SHARE 0.25
enum { LONGEST_TITLE_IN_SUMMARY = 60 };

/* Whether the row is worth showing only if both sides have it, and it is not always 0. */
static bool is_optional(const struct row *row)
{
    return row->is_of_table || resource_find(row->name) != RESOURCE_COUNT;
}

bool row_is_absent(const struct row *row, size_t side)
{
    bool has_first = row->distributions[0].values, has_other = row->distributions[side].values;

    return is_optional(row) ? !has_first || !has_other : !has_first && !has_other;
}

bool row_is_shown(const struct row *row, size_t side)
{
    if (row_is_absent(row, side))
        return false;
    return row->is_key || !is_optional(row) || row->distributions[0].most != 0 || row->distributions[side].most != 0;
}

static bool has_changed(const struct comparison *comparison, const struct row *row, size_t side)
{
    const struct change *change = &row->changes[side];

    if (side_has_repeats(comparison, side))
        return change_is_significant(change);
    return fabs(change->mean.centre) >= LEAST_NOTABLE_PERCENT;
}

static double size_of_change(const struct row *row, size_t side)
{
    return fabs(log1p(row->changes[side].mean.centre / 100));
}

static bool explains(const struct row *input, const struct row *result, size_t side)
{
    return size_of_change(input, side) >= LEAST_EXPLAINING_SHARE * size_of_change(result, side);
}

/* The same count in twice the time gives half the rate, which tells nothing new. */
static bool follows_duration(const struct comparison *comparison, const struct row *row, size_t side)
{
    SCOPED_ARENA(scratch);
    const struct report *run = comparison->sides.items->runs.items;
    const struct report_metric *metric = report_find_metric(run, row->name);

    if (row->is_of_table || !metric || !metric->program || !program_reads_duration(metric->program) ||
        !explains(comparison_row(comparison, DURATION), row, side))
        return false;

    strings inputs = metric_input_names(&scratch, run, metric);
    each (name, inputs) {
        const struct row *input = comparison_row(comparison, *name);

        if (input && has_changed(comparison, input, side) && explains(input, row, side))
            return false;
    }
    return true;
}

bool row_is_highlighted(const struct comparison *comparison, const struct row *row, size_t side)
{
    return change_is_significant(&row->changes[side]) && !follows_duration(comparison, row, side);
}

static bool is_notable(const struct comparison *comparison, const struct row *row, size_t side)
{
    if (row_has_rule(comparison, row))
        return true;
    if (!side)
        return !comparison->request.rules.count;
    return has_changed(comparison, row, side) && !follows_duration(comparison, row, side);
}

/* The last cell of a row: whether the change is significant, or why the sides cannot be compared. */
static const char *significance_shown(const struct comparison *comparison, const struct row *row, size_t side)
{
    const struct change *change = &row->changes[side];

    if (row->distributions[0].sample.bound || row->distributions[side].sample.bound)
        return "";
    if (isnan(change->mean.centre))
        return row->distributions[row->distributions[0].values ? side : 0].sample.reason ?: "";
    if (!change_is_significant(change))
        return "";
    if (follows_duration(comparison, row, side))
        return "follows the duration";
    return "significant";
}

static const char *interval_in_table(struct arena *arena, const struct change *change)
{
    if (change_is_only_typical(change))
        return arena_printf(arena, "typically %s", interval_shown(arena, change->typical));
    if (change->mean.low <= -100 && !change->mean_is_significant)
        return "too wide to tell";
    return interval_shown(arena, change->mean);
}

static void add_unless_empty(struct arena *arena, cell_tables *tables, struct columns table)
{
    if (table.rows.count > 1)
        *PUSH(arena, tables) = table;
}

static void add_side_table(cell_tables *tables, const struct comparison *comparison, const char *title, row_list rows,
                           size_t side, enum row_choice choice)
{
    struct arena *arena = comparison->arena;
    const struct side *sides = comparison->sides.items;
    struct columns table = {arena, .alignment = "lrdrdrll"};

    if (side)
        columns_line(&table, STYLE_BOLD, title, sides->letter, "range", sides[side].letter, "range", "change",
                     "interval", "", NULL);
    else
        columns_line(&table, STYLE_BOLD, title, sides->runs.count > 1 ? "mean" : "value", "range", NULL);
    each (row, rows) {
        const struct distribution *first = row->distributions, *other = &row->distributions[side];

        if (!row_is_shown(row, side) ||
            (choice != ROWS_ALL && is_notable(comparison, row, side) != (choice == ROWS_NOTABLE)))
            continue;
        if (side)
            columns_line(&table, row_is_highlighted(comparison, row, side) ? STYLE_WARNING : STYLE_PLAIN, row->name,
                         mean_shown(arena, first), range_shown(arena, first), mean_shown(arena, other),
                         range_shown(arena, other), change_shown(arena, row->changes[side].mean.centre),
                         interval_in_table(arena, &row->changes[side]), significance_shown(comparison, row, side),
                         NULL);
        else
            columns_line(&table, STYLE_PLAIN, row->name, mean_shown(arena, first), range_shown(arena, first), NULL);
    }
    columns_drop_empty(&table);
    add_unless_empty(arena, tables, table);
}

/* The sleeps of the runs themselves are compared like any other table; those of extra rounds have no statistics. */
static void add_stack_tables(cell_tables *tables, const struct comparison *comparison, size_t side)
{
    struct arena *arena = comparison->arena;
    const table_list a = comparison->stacks[0].tables, b = comparison->stacks[side].tables;
    const char *letter = comparison->sides.items[side].letter;
    bool is_idle = false;

    add_unless_empty(arena, tables, side ? function_change_cells(arena, a, b, letter) : function_cells(arena, a));
    each (finding, comparison->slowdowns[side].findings)
        is_idle |= finding->cause == CAUSE_IDLE;
    if (is_idle && !tables_find(comparison->means[side].tables, sleeps_table.name))
        add_unless_empty(arena, tables, sleep_change_cells(arena, a, b, letter));
}

cell_tables side_tables(const struct comparison *comparison, size_t side, enum row_choice choice)
{
    cell_tables tables = {0};

    if (side && side_is_uncounted(&comparison->sides.items[side]))
        return tables;
    add_side_table(&tables, comparison, "", comparison->rows, side, choice);
    if (choice != ROWS_OTHER)
        add_stack_tables(&tables, comparison, side);
    each (table, comparison->tables)
        add_side_table(&tables, comparison, table->type.title, table->rows, side, choice);
    return tables;
}

/* The outcome of the side's worst ruling, or that a run did not finish; else "". */
static const char *side_outcome_shown(const struct comparison *comparison, const struct side *side)
{
    const struct ruling *worst = NULL;

    each (ruling, comparison->judgement.rulings)
        if (same(ruling->side, side->letter) && (!worst || ruling->outcome > worst->outcome))
            worst = ruling;
    if (side_unfinished_run(side))
        return "did not finish";
    return worst ? ruling_outcome_shown(worst->outcome) : "";
}

static void add_summary_row(struct columns *table, const struct comparison *comparison, size_t index)
{
    struct arena *arena = comparison->arena;
    const struct side *side = &comparison->sides.items[index];
    const char *outcome = side_outcome_shown(comparison, side);
    bool is_compared = index && !side_unfinished_run(side), has_changed = false;

    columns_line(table, STYLE_PLAIN, side->letter, shorten(arena, side->title, LONGEST_TITLE_IN_SUMMARY), outcome,
                 NULL);
    each (row, comparison->rows) {
        if (!row->is_key)
            continue;

        const char *change = is_compared ? change_shown(arena, row->changes[index].mean.centre) : "";
        bool is_significant = *change && change_is_significant(&row->changes[index]);
        columns_add(table, STYLE_PLAIN, mean_shown(arena, &row->distributions[index]));
        columns_add(table, STYLE_PLAIN, *change && !is_significant ? arena_printf(arena, "(%s)", change) : change);
        has_changed |= is_significant;
    }
    columns_add(table, STYLE_PLAIN, main_cause_shown(comparison, index));
    /* A verdict matters more to the reader than a change. */
    if (*outcome ? !same(outcome, ruling_outcome_shown(RULING_PASSED)) : has_changed)
        each (cell, table->rows.items[index + 1])
            cell->style = STYLE_WARNING;
}

cell_tables summary_table(const struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    struct columns table = {arena, .alignment = "lll"};

    columns_line(&table, STYLE_BOLD, "", "side", "verdict", NULL);
    each (row, comparison->rows) {
        if (!row->is_key)
            continue;
        columns_add(&table, STYLE_BOLD, row->name);
        columns_add(&table, STYLE_BOLD, "change");
        table.alignment = arena_printf(arena, "%srr", table.alignment);
    }
    columns_add(&table, STYLE_BOLD, "main cause");
    table.alignment = arena_printf(arena, "%sl", table.alignment);
    for (size_t side = 0; side < comparison->sides.count; side++)
        add_summary_row(&table, comparison, side);
    columns_drop_empty(&table);
    return (cell_tables){arena_copy(arena, &table, 1, sizeof table), 1};
}
