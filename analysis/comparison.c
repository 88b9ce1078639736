#include "analysis/comparison.h"

#include "analysis/mismatch.h"

#include <math.h>

/* The chance that anything in a whole table is significant by luck is the sum of these. */
#define RISK_OF_KEY_ROWS 0.04
#define RISK_OF_OTHER_ROWS 0.01

const struct row *comparison_row(const struct comparison *comparison, const char *name)
{
    each (row, comparison->rows)
        if (same(row->name, name))
            return row;
    return NULL;
}

const struct row *comparison_row_of_rule(const struct comparison *comparison, const struct rule *rule)
{
    SCOPED_ARENA(scratch);
    strings names = {0};

    each (row, comparison->rows)
        *PUSH(&scratch, &names) = row->name;
    return comparison_row(comparison, rule_find_number(&scratch, rule, names));
}

const struct row *comparison_cpu_time(const struct comparison *comparison)
{
    return comparison_row_of_rule(comparison, &(struct rule){.name = "task-clock"});
}

bool row_has_rule(const struct comparison *comparison, const struct row *row)
{
    each (rule, comparison->request.rules)
        if (row->is_key && row == comparison_row_of_rule(comparison, rule))
            return true;
    return false;
}

bool side_is_paired(const struct comparison *comparison, size_t side)
{
    const struct side *sides = comparison->sides.items;

    return comparison->request.is_paired && sides[0].runs.count == sides[side].runs.count;
}

bool side_has_repeats(const struct comparison *comparison, size_t side)
{
    return comparison->sides.items[0].runs.count > 1 || comparison->sides.items[side].runs.count > 1;
}

static void mark_as_key(struct comparison *comparison, const struct row *row)
{
    if (row)
        comparison->rows.items[row - comparison->rows.items].is_key = true;
}

static void add_rows(struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    size_t sides = comparison->sides.count;
    strings names = sides_number_names(arena, comparison->sides);

    each (name, names) {
        struct row row = {*name, "", false, NEW(arena, struct figure, sides), NEW(arena, struct change, sides)};

        for (size_t i = 0; i < sides; i++) {
            row.figures[i] = figure_of(arena, comparison->sides.items[i].runs, row.name);
            row.unit = *row.unit ? row.unit : row.figures[i].sample.unit;
        }
        *PUSH(arena, &comparison->rows) = row;
    }
    mark_as_key(comparison, comparison_row(comparison, DURATION));
    mark_as_key(comparison, comparison_cpu_time(comparison));
    each (rule, comparison->request.rules)
        mark_as_key(comparison, comparison_row_of_rule(comparison, rule));
}

/* A number that is 0 throughout can be no false alarm. */
static bool is_tested(const struct row *row, size_t side)
{
    const struct figure *a = &row->figures[0], *b = &row->figures[side];

    return a->values && b->values && (a->least != 0 || a->most != 0 || b->least != 0 || b->most != 0);
}

/* Bonferroni's rule: the tests of each kind share its risk. */
static double risk_of_each(const struct comparison *comparison, bool is_key)
{
    size_t tests = 0;

    each (row, comparison->rows)
        for (size_t side = 1; side < comparison->sides.count; side++)
            tests += row->is_key == is_key && is_tested(row, side);
    tests = MAX(tests, 1) * MAX(comparison->request.looks, 1);
    return (is_key ? RISK_OF_KEY_ROWS : RISK_OF_OTHER_ROWS) / (double)tests;
}

static void add_changes(struct comparison *comparison)
{
    const struct side *sides = comparison->sides.items;
    double key_risk = risk_of_each(comparison, true), other_risk = risk_of_each(comparison, false);

    for (size_t side = 1; side < comparison->sides.count; side++) {
        double load_difference = side_load(&sides[side]) - side_load(sides);

        each (row, comparison->rows) {
            const struct figure *first = row->figures, *other = &row->figures[side];
            double risk = row->is_key ? key_risk : other_risk;

            if (side_is_paired(comparison, side))
                row->changes[side] = change_paired(first, other, risk);
            else
                row->changes[side] =
                    change_unpaired(first, other, risk,
                                    number_depends_on_machine(sides->runs.items, row->name) ? load_difference : NAN);
        }
    }
}

/*
 * The runs of side `whose` from which the causes of side `other` are found. That is all of them; but if only a typical
 * run shows the change of duration, the most lopsided rounds are the machine's noise, and are left out.
 */
static report_list runs_for_causes(const struct comparison *comparison, size_t whose, size_t other)
{
    struct arena *arena = comparison->arena;
    const struct change *duration = &comparison_row(comparison, DURATION)->changes[other];
    report_list a = comparison->sides.items[0].runs, b = comparison->sides.items[other].runs;
    report_list runs = comparison->sides.items[whose].runs, typical = {0};

    if (!side_is_paired(comparison, other) || !change_is_only_typical(duration))
        return runs;

    double *ratios = NEW(arena, double, runs.count);
    for (size_t i = 0; i < runs.count; i++)
        ratios[i] = (double)b.items[i].duration_ns / (double)MAX(a.items[i].duration_ns, 1);

    const double *sorted = values_sorted(arena, ratios, runs.count);
    size_t aside = trimmed_count(runs.count);
    for (size_t i = 0; i < runs.count; i++) {
        bool is_typical = ratios[i] >= sorted[aside] && ratios[i] <= sorted[runs.count - 1 - aside];

        if (is_typical || !report_has_finished(&runs.items[i]))
            *PUSH(arena, &typical) = runs.items[i];
    }
    return typical;
}

static void add_slowdown(struct comparison *comparison, size_t side)
{
    struct arena *arena = comparison->arena;
    const struct side *sides = comparison->sides.items;
    const struct change *duration = &comparison_row(comparison, DURATION)->changes[side];
    struct report first = report_mean(arena, runs_for_causes(comparison, 0, side));
    /* Without the allowance for load, since a busier machine is one of the causes that are named. */
    struct slowdown_request request = {sides[side].letter, duration->estimate.margin - duration->estimate.bias, false};

    if (change_is_significant(duration))
        request.noise_ns = 0;
    /* Sides that took turns get a cause only for a significant slowdown, so never after one round. */
    if (comparison->request.is_paired) {
        request.is_proven = change_is_significant(duration) && duration->mean.centre > 0 &&
                            !side_unfinished_run(sides) && !side_unfinished_run(&sides[side]);
        request.noise_ns = request.is_proven ? 0 : INFINITY;
    }
    if (side == 1)
        comparison->means[0] = first;
    comparison->means[side] = report_mean(arena, runs_for_causes(comparison, side, side));
    comparison->slowdowns[side] = slowdown_between(arena, &first, &comparison->means[side], request);
}

struct comparison comparison_make(struct arena *arena, side_list sides, struct comparison_request request)
{
    struct comparison comparison = {arena,
                                    request,
                                    sides,
                                    request.with_setup ? sides : sides_own_part(arena, sides),
                                    NEW(arena, struct report, sides.count),
                                    .slowdowns = NEW(arena, struct slowdown, sides.count)};

    add_rows(&comparison);
    add_changes(&comparison);
    comparison.means[0] = report_mean(arena, comparison.sides.items->runs);
    for (size_t side = 1; side < sides.count; side++) {
        add_slowdown(&comparison, side);
        mismatches_add(arena, sides.items, &sides.items[side], &comparison.warnings);
    }
    return comparison;
}
