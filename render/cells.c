#include "render/cells.h"

#include "analysis/quantity.h"
#include "metrics/program.h"
#include "model/ending.h"
#include "render/wording.h"

#include <math.h>

/* Without repeats nothing is significant, so a row is notable from this change on. */
#define LEAST_NOTABLE_PERCENT 10
/* A formula's input explains a change of the result if its own change is at least this share of that. */
#define LEAST_EXPLAINING_SHARE 0.25
enum { LONGEST_TITLE_IN_SUMMARY = 60 };

/* Whether the row is worth showing only if both sides have it, and it is not always 0. */
static bool is_optional(const struct row *row)
{
    return row->is_of_table || resource_find(row->name) != RESOURCE_COUNT;
}

bool row_is_absent(const struct row *row, size_t side)
{
    bool has_first = row->figures[0].values, has_other = row->figures[side].values;

    return is_optional(row) ? !has_first || !has_other : !has_first && !has_other;
}

bool row_is_shown(const struct row *row, size_t side)
{
    if (row_is_absent(row, side))
        return false;
    return row->is_key || !is_optional(row) || row->figures[0].most != 0 || row->figures[side].most != 0;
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

/* Whether the change is significant; or why the sides cannot be compared. */
static const char *significance_shown(const struct comparison *comparison, const struct row *row, size_t side)
{
    const struct change *change = &row->changes[side];

    if (row->figures[0].sample.bound || row->figures[side].sample.bound)
        return "";
    if (isnan(change->mean.centre))
        return row->figures[row->figures[0].values ? side : 0].sample.reason ?: "";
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

static strings cells_of(struct arena *arena, const char *const *cells, size_t count)
{
    return (strings){arena_copy(arena, cells, count, sizeof *cells), count};
}

static struct cell_row cell_row_of(const struct comparison *comparison, const struct row *row, size_t side)
{
    struct arena *arena = comparison->arena;
    const struct figure *first = row->figures, *other = &row->figures[side];
    const char *cells[8] = {row->name, mean_shown(arena, first), range_shown(arena, first)};

    if (!side)
        return (struct cell_row){cells_of(arena, cells, 3), false};
    cells[3] = mean_shown(arena, other);
    cells[4] = range_shown(arena, other);
    cells[5] = change_shown(arena, row->changes[side].mean.centre);
    cells[6] = interval_in_table(arena, &row->changes[side]);
    cells[7] = significance_shown(comparison, row, side);
    return (struct cell_row){cells_of(arena, cells, LENGTH(cells)), row_is_highlighted(comparison, row, side)};
}

static struct cell_table without_empty_columns(struct arena *arena, struct cell_table table)
{
    char *alignment = arena_strdup(arena, table.alignment);
    size_t kept = 0;

    for (size_t column = 0; column < table.heading.count; column++) {
        bool is_used = false;

        each (row, table.rows) {
            is_used |= *row->cells.items[column] != '\0';
            row->cells.items[kept] = row->cells.items[column];
        }
        table.heading.items[kept] = table.heading.items[column];
        alignment[kept] = alignment[column];
        kept += is_used;
    }
    each (row, table.rows)
        row->cells.count = kept;
    table.heading.count = kept;
    alignment[kept] = '\0';
    table.alignment = alignment;
    return table;
}

static struct cell_table table_of_rows(const struct comparison *comparison, const char *title, row_list rows,
                                       size_t side, enum row_choice choice)
{
    struct arena *arena = comparison->arena;
    const struct side *first = comparison->sides.items;
    const char *alone = first->runs.count > 1 ? "mean" : "value";
    const char *heading[] = {
        title, side ? first->letter : alone, "range", first[side].letter, "range", "change", "interval", ""};
    struct cell_table table = {"lrdrdrll", .heading = cells_of(arena, heading, side ? LENGTH(heading) : 3)};

    if (side && side_is_uncounted(&first[side]))
        return table;
    each (row, rows)
        if (row_is_shown(row, side) &&
            (choice == ROWS_ALL || is_notable(comparison, row, side) == (choice == ROWS_NOTABLE)))
            *PUSH(arena, &table.rows) = cell_row_of(comparison, row, side);
    return without_empty_columns(arena, table);
}

cell_tables side_tables(const struct comparison *comparison, size_t side, enum row_choice choice)
{
    cell_tables tables = {0};

    for (size_t i = 0; i <= comparison->tables.count; i++) {
        const struct compared_table *own = i ? &comparison->tables.items[i - 1] : NULL;
        struct cell_table table =
            table_of_rows(comparison, own ? own->type.title : "", own ? own->rows : comparison->rows, side, choice);
        if (table.rows.count)
            *PUSH(comparison->arena, &tables) = table;
    }
    return tables;
}

/* Of its worst ruling. Without one, "" unless a run did not finish. */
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

static struct cell_row summary_row(const struct comparison *comparison, size_t index)
{
    struct arena *arena = comparison->arena;
    const struct side *side = &comparison->sides.items[index];
    const char *outcome = side_outcome_shown(comparison, side);
    struct cell_row line = {0};

    *PUSH(arena, &line.cells) = side->letter;
    *PUSH(arena, &line.cells) = shorten(arena, side->title, LONGEST_TITLE_IN_SUMMARY);
    *PUSH(arena, &line.cells) = outcome;
    each (row, comparison->rows) {
        if (!row->is_key)
            continue;

        bool is_compared = index && !side_unfinished_run(side) && !isnan(row->changes[index].mean.centre);
        bool is_significant = is_compared && change_is_significant(&row->changes[index]);
        *PUSH(arena, &line.cells) = mean_shown(arena, &row->figures[index]);
        *PUSH(arena, &line.cells) = is_compared ? arena_printf(arena, is_significant ? "%s" : "(%s)",
                                                               change_shown(arena, row->changes[index].mean.centre))
                                                : "";
        line.is_highlighted |= is_significant;
    }
    /* Where a side has a verdict, that is what the reader interim_tests for. */
    if (*outcome)
        line.is_highlighted = !same(outcome, ruling_outcome_shown(RULING_PASSED));
    *PUSH(arena, &line.cells) = main_cause_shown(comparison, index) ?: "";
    return line;
}

cell_tables summary_table(const struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    struct cell_table table = {0};
    struct text alignment = {.arena = arena};

    *PUSH(arena, &table.heading) = "";
    *PUSH(arena, &table.heading) = "side";
    *PUSH(arena, &table.heading) = "verdict";
    text_add(&alignment, "lll");
    each (row, comparison->rows) {
        if (!row->is_key)
            continue;
        *PUSH(arena, &table.heading) = row->name;
        *PUSH(arena, &table.heading) = "change";
        text_add(&alignment, "rr");
    }
    *PUSH(arena, &table.heading) = "main cause";
    text_add(&alignment, "l");
    table.alignment = text_string(&alignment);
    for (size_t side = 0; side < comparison->sides.count; side++)
        *PUSH(arena, &table.rows) = summary_row(comparison, side);
    table = without_empty_columns(arena, table);
    return (cell_tables){arena_copy(arena, &table, 1, sizeof table), 1};
}
