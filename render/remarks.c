/* The notes below a comparison's tables. */
#include "analysis/without_setup.h"
#include "base/clock.h"
#include "model/stacks.h"
#include "render/cells.h"
#include "render/format.h"
#include "render/wording.h"

#define CONFIDENCE "With 95% confidence, every true change lies within its interval."

static const char *method_remark(const struct comparison *comparison)
{
    size_t rounds = side_run_count(comparison->sides.items);

    if (comparison->sides.count == 1 && comparison->judgement.sides > 1)
        return arena_printf(comparison->arena, "The verdict is of a comparison of %zu sides, of which this is one.",
                            comparison->judgement.sides);
    if (comparison->sides.count == 1)
        return NULL;
    if (comparison->request.is_paired && rounds == 1)
        return "One round cannot tell a change from chance.";
    if (comparison->request.is_paired)
        return arena_printf(comparison->arena, "Means of %zu rounds. %s", rounds, CONFIDENCE);
    if (side_is_of_pods(comparison->sides.items))
        return arena_printf(comparison->arena, "Each number is for one pod and %s. %s",
                            duration_format(comparison->arena, comparison->means->duration_ns),
                            side_has_repeats(comparison, 1) ? "They are means over the pods. " CONFIDENCE
                                                            : "With one pod on each side, the noise is not known.");
    if (!side_has_repeats(comparison, 1))
        return "The noise is not known: that takes repeats (\"oci-perf compare\", or \"run -r N\").";
    return "Means. " CONFIDENCE " The intervals allow for a change in the machine's speed or load between the sides, "
           "which \"oci-perf compare\" would cancel.";
}

static const char *steal_remark(const struct comparison *comparison)
{
    for (size_t side = 1; side < comparison->sides.count; side++)
        if (comparison->slowdowns[side].lacks_steal)
            return "The causes leave out the time in which a hypervisor or interrupts had the CPU.";
    return NULL;
}

static const char *setup_remark(const struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    strings known = {0}, unknown = {0};
    bool is_left_out = false;

    for (size_t side = 0; side < comparison->sides.count; side++) {
        const struct setup_part *setup = &comparison->means[side].setup;
        const char *letter = comparison->sides.items[side].letter;

        is_left_out |= comparison->means[side].excludes_setup;
        if (setup->is_known)
            *PUSH(arena, &known) = arena_printf(arena, "%s in %s", duration_format(arena, setup->value), letter);
        else if (!report_began_after_setup(comparison->sides.items[side].runs.items))
            *PUSH(arena, &unknown) = letter;
    }
    if (!known.count)
        return NULL;
    if (unknown.count && !is_left_out)
        return arena_printf(arena, "The runtime's set-up is included, since it is not known for %s.",
                            join(arena, unknown, ", "));
    if (comparison->sides.count == 1)
        known.items[0] = duration_format(arena, comparison->means->setup.value);
    if (!is_left_out)
        return arena_printf(arena, "The runtime's set-up is included, and lasted %s.", join(arena, known, ", "));
    return arena_printf(arena, "The runtime's set-up lasted %s. It is left out%s.", join(arena, known, ", "),
                        except_from_tables(arena, comparison->means));
}

static const char *outlier_remark(const struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    strings found = {0};

    each (row, comparison->rows)
        for (size_t side = 0; row->is_key && side < comparison->sides.count; side++)
            if (row->distributions[side].outliers)
                *PUSH(arena, &found) = arena_printf(arena, "%zu in %s's %s", row->distributions[side].outliers,
                                                    comparison->sides.items[side].letter, row->name);
    if (!found.count)
        return NULL;
    return arena_printf(arena, "Outliers, which count in the means: %s. The job may vary, or the machine was busy.",
                        join(arena, found, ", "));
}

static const struct sample *worst_sample(const struct comparison *comparison, const struct row *row)
{
    const struct sample *worst = &row->distributions->sample;

    for (size_t side = 1; side < comparison->sides.count; side++) {
        const struct sample *sample = &row->distributions[side].sample;
        bool is_worse = sample->status > worst->status || (sample->status == worst->status && !worst->bound);

        if (is_worse && !side_is_uncounted(&comparison->sides.items[side]))
            worst = sample;
    }
    return worst;
}

/* `note`, after the letters of the sides that have it, unless all sides do. */
static const char *note_shown(const struct comparison *comparison, const char *note)
{
    struct arena *arena = comparison->arena;
    strings letters = {0};

    each (side, comparison->sides)
        if (strings_contain(side->runs.items->notes, note))
            *PUSH(arena, &letters) = side->letter;
    if (letters.count == comparison->sides.count)
        return note;
    return arena_printf(arena, "Only in %s: %s", join(arena, letters, ", "), note);
}

static size_t last_counted_side(const struct comparison *comparison)
{
    size_t side = comparison->sides.count - 1;

    while (side > 1 && side_is_uncounted(&comparison->sides.items[side]))
        side--;
    return side;
}

static const char *stack_rounds_remark(const struct comparison *comparison)
{
    each (run, comparison->sides.items->runs)
        if (tables_main_stacks(run->stack_rounds.tables))
            return arena_printf(
                comparison->arena,
                "Stacks are from %zu extra round%s, which no other number includes; --no-stacks leaves those out.",
                run->stack_rounds.count, run->stack_rounds.count == 1 ? "" : "s");
    return NULL;
}

/* Says where the stacks or sleeps of a side are missing or incomplete. */
static void add_stack_remarks(const struct comparison *comparison, remark_list *inexact, remark_list *absent)
{
    for (size_t side = 0; side < comparison->sides.count; side++)
        each (table, comparison->stacks[side].tables)
            if (table->status > STATUS_SCALED && (table->type.has_stacks || same(table->type.name, sleeps_table.name)))
                remarks_add(comparison->arena, status_has_value(table->status) ? inexact : absent,
                            table_feature(&table->type), table->status, table->reason);
}

strings comparison_remarks(const struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    bool is_summary = comparison->sides.count == 1;
    const char *brackets = "In the table of all sides, a change in brackets is not significant.";
    const char *general[] = {method_remark(comparison),  comparison->sides.count > 2 ? brackets : NULL,
                             outlier_remark(comparison), steal_remark(comparison),
                             setup_remark(comparison),   stack_rounds_remark(comparison)};
    size_t last = last_counted_side(comparison);
    remark_list absent = {0}, inexact = {0}, bounds = {0};
    strings remarks = {0};

    for (size_t i = 0; i < LENGTH(general); i++)
        if (general[i])
            *PUSH(arena, &remarks) = general[i];
    each (row, comparison->rows) {
        const struct sample *worst = worst_sample(comparison, row);
        const char *lack = status_has_value(worst->status) ? row->distributions[last].sample.reason : worst->reason;

        if (row_is_absent(row, last))
            remarks_add(arena, &absent, row->name, STATUS_UNSUPPORTED, lack ?: "it was not measured");
        else if (machine_limit_of(worst->reason)) /* these share one line */
            remarks_add(arena, &absent, row->name, worst->status, worst->reason);
        else if (row_is_shown(row, last) && worst->status && status_has_value(worst->status))
            remarks_add(arena, worst->bound == BOUND_UPPER ? &bounds : &inexact, row->name, worst->status,
                        worst->reason);
    }
    each (table, comparison->tables) {
        each (row, table->rows) {
            const struct sample *worst = worst_sample(comparison, row);
            remarks_add(arena,
                        worst->bound                      ? &bounds
                        : status_has_value(worst->status) ? &inexact
                                                          : &absent,
                        table_feature(&table->type), worst->status, worst->reason);
        }
    }
    add_stack_remarks(comparison, &inexact, &absent);
    each (remark, inexact)
        *PUSH(arena, &remarks) = remark_shown(arena, "~ ", remark);
    each (remark, bounds)
        *PUSH(arena, &remarks) = remark_shown(arena, "≤ ", remark);
    each (remark, absent)
        *PUSH(arena, &remarks) = remark_shown(arena, is_summary ? "Not measured: " : "Not compared: ", remark);
    each (side, comparison->sides) {
        each (note, side->runs.items->notes) {
            const char *remark = note_shown(comparison, *note);

            if (!strings_contain(remarks, remark))
                *PUSH(arena, &remarks) = remark;
        }
    }
    return remarks;
}
