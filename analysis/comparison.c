#include "analysis/comparison.h"

#include "analysis/interval.h"
#include "analysis/mismatch.h"
#include "model/copy.h"
#include "model/ending.h"

#include <math.h>

/* The chance of any false positive in a whole comparison is at most the sum of these. */
#define RISK_OF_KEY_ROWS 0.04
#define RISK_OF_OTHER_ROWS 0.01

enum { MOST_TABLE_ROWS = 16 };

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

/* Whether each run of the side has a partner in the first side. A side that stopped early is not paired. */
static bool side_is_paired(const struct comparison *comparison, size_t side)
{
    const struct side *sides = comparison->sides.items;

    return comparison->request.is_paired && sides[0].runs.count == sides[side].runs.count;
}

bool side_has_repeats(const struct comparison *comparison, size_t side)
{
    return comparison->sides.items[0].runs.count > 1 || comparison->sides.items[side].runs.count > 1;
}

static struct row new_row(const struct comparison *comparison, const char *name, const char *unit)
{
    size_t sides = comparison->sides.count;

    return (struct row){name, unit, .distributions = NEW(comparison->arena, struct distribution, sides),
                        .changes = NEW(comparison->arena, struct change, sides)};
}

static void add_rows(struct comparison *comparison, strings names, const struct side_summary *summaries)
{
    struct arena *arena = comparison->arena;
    size_t sides = comparison->sides.count;

    each (name, names) {
        struct row row = new_row(comparison, *name, "");

        for (size_t i = 0; i < sides; i++) {
            row.distributions[i] = summaries[i].distributions[name - names.items];
            row.unit = *row.unit ? row.unit : row.distributions[i].sample.unit;
        }
        *PUSH(arena, &comparison->rows) = row;
    }
    const struct row *cpu_time = comparison_cpu_time(comparison);
    each (row, comparison->rows)
        row->is_key = row == cpu_time || same(row->name, DURATION);
    each (rule, comparison->request.rules) {
        const struct row *row = comparison_row_of_rule(comparison, rule);
        if (row)
            comparison->rows.items[row - comparison->rows.items].is_key = true;
    }
}

/* Chooses the rows that are among the largest in any side. Only their keys are used. */
static struct table choose_rows(const struct comparison *comparison, const struct side_summary *summaries,
                                const struct table_type *type)
{
    struct table chosen = {.type = *type};

    chosen.type.most_rows = SIZE_MAX;
    for (size_t side = 0; side < comparison->sides.count; side++) {
        const struct table *mean = tables_find(summaries[side].mean.tables, type->name);
        struct table largest = mean ? *mean : (struct table){0};
        largest.type.most_rows = MIN(largest.type.most_rows, MOST_TABLE_ROWS);
        largest = table_ranked(comparison->arena, &largest);
        each (row, largest.rows)
            table_add_row(comparison->arena, &chosen, *row);
    }
    return table_ranked(comparison->arena, &chosen);
}

/* The pass over a side's runs that collects the chosen rows of all tables. */
struct table_pass {
    table_list chosen;
    const char *missing;            /* the reason for a table that a run lacks */
    struct distribution_sum **sums; /* for each table, one for each of its rows and one for the rest */
    struct interner interner;
};

static void add_table_samples(struct table_pass *pass, size_t index, const struct report *run)
{
    SCOPED_ARENA(scratch);
    const struct table *chosen = &pass->chosen.items[index];
    const struct table missing = {chosen->type, STATUS_INVALID, .reason = pass->missing};
    const struct table *own = tables_find(run->tables, chosen->type.name) ?: &missing;
    const struct table table = table_select(&scratch, own, chosen);
    bool hides_any = false;

    for (size_t i = 0; i < table.rows.count; i++) {
        bool is_rest = i + 1 == table.rows.count;
        uint64_t hidden =
            is_rest || own->status > STATUS_SCALED ? 0 : table_hidden_bound(&scratch, own, &table.rows.items[i]);
        struct sample sample = {
            1, (double)(hidden ?: table.rows.items[i].value), 0, own->status, own->reason, .unit = chosen->type.unit};

        hides_any |= hidden != 0;
        if (hidden || (is_rest && hides_any)) {
            sample.status = STATUS_SCALED;
            sample.bound = BOUND_UPPER;
            sample.reason = "an upper bound, where a run lists the row only as a part of the row for all others";
        }
        distribution_sum_add(&pass->sums[index][i], sample, 1, &pass->interner);
    }
}

static bool add_tables_of_run(void *pass, struct arena *arena, const struct report *run)
{
    (void)arena;
    for (size_t i = 0; i < ((struct table_pass *)pass)->chosen.count; i++)
        add_table_samples(pass, i, run);
    return true;
}

static void add_table_distributions(const struct comparison *comparison, size_t index, table_list chosen)
{
    struct arena *arena = comparison->arena;
    const struct side *side = &comparison->sides.items[index];
    struct table_pass pass = {chosen, arena_printf(arena, "it is not in the reports of %s", side->letter),
                              NEW(arena, struct distribution_sum *, chosen.count), .interner.arena = arena};

    for (size_t i = 0; i < chosen.count; i++) {
        pass.sums[i] = NEW(arena, struct distribution_sum, comparison->tables.items[i].rows.count);
        for (size_t row = 0; row < comparison->tables.items[i].rows.count; row++)
            pass.sums[i][row] = DISTRIBUTION_SUM(arena, side_run_count(side));
    }
    side_each_run(side, add_tables_of_run, &pass);
    each (table, comparison->tables)
        each (row, table->rows)
            row->distributions[index] =
                distribution_sum_result(arena, &pass.sums[table - comparison->tables.items][row - table->rows.items]);
}

static void add_table(struct comparison *comparison, const struct side_summary *summaries,
                      const struct table_type *type, table_list *all_chosen)
{
    struct arena *arena = comparison->arena;

    if (type->has_stacks)
        return;
    each (known, comparison->tables)
        if (same(known->type.name, type->name))
            return;

    const struct table chosen = choose_rows(comparison, summaries, type),
                       with_rest = table_select(arena, &chosen, &chosen);
    struct compared_table *table = PUSH(arena, &comparison->tables);
    table->type = *type;
    each (row, with_rest.rows) {
        *PUSH(arena, &table->rows) = new_row(comparison, table_label(arena, &chosen, row), type->unit);
        table->rows.items[table->rows.count - 1].is_of_table = true;
    }
    *PUSH(arena, all_chosen) = chosen;
}

static void add_tables(struct comparison *comparison, const struct side_summary *summaries)
{
    table_list chosen = {0};

    for (size_t side = 0; side < comparison->sides.count; side++)
        each (table, summaries[side].mean.tables)
            add_table(comparison, summaries, &table->type, &chosen);
    for (size_t side = 0; chosen.count && side < comparison->sides.count; side++)
        add_table_distributions(comparison, side, chosen);
}

/* The Bonferroni correction: the key rows share one significance level, and all other rows share another. */
static double risk_of_each(const struct comparison *comparison, row_list rows, bool is_key)
{
    size_t tests = 0;

    each (row, rows) {
        for (const struct distribution *a = row->distributions, *b = a + 1; b < a + comparison->sides.count; b++) {
            /* A number that is 0 in every run cannot be a false positive. */
            bool is_zero = a->least == 0 && a->most == 0 && b->least == 0 && b->most == 0;
            tests += row->is_key == is_key && a->values && b->values && !is_zero;
        }
    }
    tests = MAX(tests, 1) * MAX(comparison->request.interim_tests, 1);
    return (is_key ? RISK_OF_KEY_ROWS : RISK_OF_OTHER_ROWS) / (double)tests;
}

static void add_changes(struct comparison *comparison, const struct side_summary *summaries)
{
    const struct side *sides = comparison->sides.items;
    row_list rows = {0}; /* copies, which share their arrays with the originals */

    each (row, comparison->rows)
        *PUSH(comparison->arena, &rows) = *row;
    each (table, comparison->tables)
        each (row, table->rows)
            *PUSH(comparison->arena, &rows) = *row;

    double key_risk = risk_of_each(comparison, rows, true), other_risk = risk_of_each(comparison, rows, false);
    for (size_t side = 1; side < comparison->sides.count; side++) {
        double load_difference = summaries[side].load - summaries[0].load;

        each (row, rows) {
            const struct distribution *first = row->distributions, *other = &row->distributions[side];
            double risk = row->is_key ? key_risk : other_risk;
            bool depends_on_load = row->is_of_table || number_depends_on_machine(sides->runs.items, row->name);

            row->changes[side] = side_is_paired(comparison, side)
                                     ? change_paired(first, other, risk)
                                     : change_unpaired(first, other, risk, depends_on_load ? load_difference : NAN);
        }
    }
}

/*
 * The mean of the runs of side `whose` that explain the slowdown of side `other`. If only a typical run shows that
 * slowdown, the rounds with the most extreme ratios are noise, and are left out.
 */
static struct report mean_for_causes(const struct comparison *comparison, const struct side_summary *summaries,
                                     size_t whose, size_t other)
{
    struct arena *arena = comparison->arena;
    const struct change *duration = &comparison_row(comparison, DURATION)->changes[other];
    report_list a = comparison->sides.items[0].runs, b = comparison->sides.items[other].runs;
    report_list runs = comparison->sides.items[whose].runs, typical = {0};

    if (!side_is_paired(comparison, other) || !change_is_only_typical(duration))
        return summaries[whose].mean;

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
    return report_mean(arena, typical);
}

/* The larger of two sides' relative standard deviations of CPU time. Single runs are taken to vary by 5%. */
static double cpu_variation(const struct comparison *comparison, size_t side)
{
    const struct row *row = comparison_cpu_time(comparison);
    const struct sample *a = row ? &row->distributions[0].sample : NULL,
                        *b = row ? &row->distributions[side].sample : NULL;
    double variation = row ? fmax(sqrt(a->variance) / a->mean, sqrt(b->variance) / b->mean) : NAN;

    return isfinite(variation) ? variation : 0.05;
}

static void add_slowdown(struct comparison *comparison, const struct side_summary *summaries, size_t side)
{
    struct arena *arena = comparison->arena;
    const struct side *sides = comparison->sides.items;
    const struct change *duration = &comparison_row(comparison, DURATION)->changes[side];
    struct report first = mean_for_causes(comparison, summaries, 0, side);
    /* Without the allowance for load, since a busier machine is one of the causes that are named. */
    struct slowdown_request request = {
        sides[side].letter,
        duration->estimate.margin - duration->estimate.bias,
        false,
        {comparison->stacks[0], comparison->stacks[side], cpu_variation(comparison, side)}};

    if (change_is_significant(duration))
        request.noise_ns = 0;
    /* Interleaved sides get a cause only for a significant slowdown, so never after one round. */
    if (comparison->request.is_paired) {
        request.is_proven = change_is_significant(duration) && duration->mean.centre > 0 &&
                            !side_unfinished_run(sides) && !side_unfinished_run(&sides[side]);
        request.noise_ns = request.is_proven ? 0 : INFINITY;
    }
    if (side == 1)
        comparison->means[0] = first;
    comparison->means[side] = mean_for_causes(comparison, summaries, side, side);
    if (comparison_is_of_windows(comparison))
        comparison->slowdowns[side] = slowdown_between_windows(arena, &first, &comparison->means[side], request.letter);
    else
        comparison->slowdowns[side] = slowdown_between(arena, &first, &comparison->means[side], request);
}

bool comparison_is_of_windows(const struct comparison *comparison)
{
    each (side, comparison->sides)
        if (side->runs.items->is_window)
            return comparison->sides.count > 1;
    return false;
}

/* Scales each run to the length of the first, so that counts compare as rates. */
static side_list sides_of_one_length(struct arena *arena, side_list sides)
{
    uint64_t length_ns = sides.items->runs.items->duration_ns;

    sides.items = arena_copy(arena, sides.items, sides.count, sizeof *sides.items);
    each (side, sides) {
        side->runs.items = arena_copy(arena, side->runs.items, side->runs.count, sizeof *side->runs.items);
        each (run, side->runs) {
            *run = report_copy(arena, run);
            run->tables.count = 0;
            if (run->duration_ns && fabs((double)run->duration_ns / (double)length_ns - 1) > 0.001)
                report_extrapolate(run, length_ns, "scaled to the length of A, so that the counts compare as rates");
            run->duration_ns = length_ns;
        }
    }
    return sides;
}

struct comparison comparison_make(struct arena *arena, side_list sides, struct comparison_request request)
{
    struct comparison comparison = {arena,
                                    request,
                                    sides,
                                    request.with_setup ? sides : sides_without_setup(arena, sides),
                                    NEW(arena, struct report, sides.count),
                                    .stacks = NEW(arena, struct side_stacks, sides.count),
                                    .slowdowns = NEW(arena, struct slowdown, sides.count)};
    struct side_summary *summaries = NEW(arena, struct side_summary, sides.count);

    if (comparison_is_of_windows(&comparison))
        comparison.sides = sides_of_one_length(arena, comparison.sides);

    const strings names = sides_number_names(arena, comparison.sides);
    for (size_t side = 0; side < sides.count; side++) {
        summaries[side] = side_summarize(arena, &comparison.sides.items[side], names);
        comparison.stacks[side] = side_stacks_of(arena, sides.items[side].runs);
    }
    add_rows(&comparison, names, summaries);
    add_tables(&comparison, summaries);
    add_changes(&comparison, summaries);
    comparison.means[0] = summaries[0].mean;
    for (size_t side = 1; side < sides.count; side++) {
        add_slowdown(&comparison, summaries, side);
        mismatches_add(arena, sides.items, &sides.items[side], &comparison.warnings);
    }
    return comparison;
}
