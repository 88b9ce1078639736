#include "render/function_cells.h"

#include "analysis/functions.h"
#include "render/format.h"

#include <math.h>

enum { MOST_ROWS = 10, MOST_CHANGED_ROWS = 6, LONGEST_LABEL = 72 };
/* A row is left out if it has less than this share of the total. */
#define LEAST_SHARE 0.01

const char *stacks_title(struct arena *arena, const struct table *stacks)
{
    return stacks_event(stacks) ? arena_printf(arena, "%s by function", stacks_event(stacks)) : stacks->type.title;
}

static const char *function_shown(struct arena *arena, const struct function *function)
{
    return shorten(arena, frame_shown(arena, &function->frame), LONGEST_LABEL);
}

static const char *share_shown(struct arena *arena, double part, double whole)
{
    return arena_printf(arena, "%.0f%%", 100 * part / whole);
}

struct columns function_cells(struct arena *arena, table_list tables)
{
    const struct table *stacks = tables_main_stacks(tables);
    struct columns cells = {arena, .alignment = "lrrr"};

    if (!stacks || !table_total(stacks))
        return cells;

    const struct stack_set set = stack_set_of(arena, stacks, NULL);
    const function_list top = stack_set_top(arena, &set, 0, MOST_ROWS);
    struct table titled = *stacks;
    titled.type.title = stacks_title(arena, stacks);
    columns_line(&cells, STYLE_BOLD, table_heading(arena, &titled), "self", "share", "with callees", NULL);
    each (item, top) {
        const struct function *function = *item;

        if (fmax(function->self[0], function->frame.kind == FRAME_OWN ? function->total[0] : 0) >=
            LEAST_SHARE * set.totals[0])
            columns_line(&cells, STYLE_PLAIN, function_shown(arena, function),
                         value_shown(arena, count_round(function->self[0]), stacks->type.unit),
                         share_shown(arena, function->self[0], set.totals[0]),
                         share_shown(arena, function->total[0], set.totals[0]), NULL);
    }
    return cells;
}

/* For one of the program's own functions, the libraries that work for it count too. */
static double growth_of(const struct function *function)
{
    return fmax(function->self[1] - function->self[0], function->owned[1] - function->owned[0]);
}

static int compare_growth(const void *left, const void *right)
{
    const struct function *a = *(struct function *const *)left, *b = *(struct function *const *)right;

    return ORDER(growth_of(b), growth_of(a)) ?: ORDER(a->index, b->index);
}

static const char *estimate_shown(struct arena *arena, double value, const char *unit)
{
    return arena_printf(arena, "~%s", value_shown(arena, count_round(value), unit));
}

struct columns function_change_cells(struct arena *arena, table_list a, table_list b, const char *letter)
{
    const struct table *before = tables_find_measured(a, &stacks_table), *now = tables_find_measured(b, &stacks_table);
    struct columns cells = {arena, .alignment = "lrrrr"};

    if (!before || !now)
        return cells;

    struct stack_set set = stack_set_of(arena, before, now);
    double least = fmax(2 * LEAST_SHARE * set.totals[1], 4.0 * STACK_PERIOD_NS);
    SORT(set.functions, compare_growth);
    columns_line(&cells, STYLE_BOLD, "Functions whose CPU time grew most", "self in A",
                 arena_printf(arena, "in %s", letter), "with callees in A", arena_printf(arena, "in %s", letter), NULL);
    for (size_t i = 0; i < MIN(set.functions.count, MOST_CHANGED_ROWS) && growth_of(set.functions.items[i]) >= least;
         i++) {
        const struct function *function = set.functions.items[i];

        columns_line(&cells, STYLE_PLAIN, function_shown(arena, function),
                     estimate_shown(arena, function->self[0], "ns"), estimate_shown(arena, function->self[1], "ns"),
                     estimate_shown(arena, function->total[0], "ns"), estimate_shown(arena, function->total[1], "ns"),
                     NULL);
    }
    return cells;
}

struct columns sleep_change_cells(struct arena *arena, table_list a, table_list b, const char *letter)
{
    const struct table *before = tables_find_measured(a, &sleeps_table), *now = tables_find_measured(b, &sleeps_table);
    struct columns cells = {arena, .alignment = "lrr"};
    struct table both = {.type = sleeps_table};

    if (!before || !now)
        return cells;
    each (row, before->rows)
        table_add_row(arena, &both, *row);
    each (row, now->rows)
        table_add_row(arena, &both, *row);
    both.type.most_rows = SIZE_MAX;
    both = table_ranked(arena, &both);
    columns_line(&cells, STYLE_BOLD, sleeps_table.title, "A", letter, NULL);
    for (size_t i = 0; i < MIN(both.rows.count, MOST_CHANGED_ROWS); i++) {
        const struct table_row *row = &both.rows.items[i];

        if ((double)row->value < fmax(LEAST_SHARE * (double)table_total(&both), STACK_PERIOD_NS))
            break;

        double in_a = (double)table_value(before, row);
        columns_line(&cells, STYLE_PLAIN, shorten(arena, sleep_shown(arena, row), 2 * LONGEST_LABEL),
                     estimate_shown(arena, in_a, "ns"), estimate_shown(arena, (double)row->value - in_a, "ns"), NULL);
    }
    return cells;
}
