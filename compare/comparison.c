#include "compare/comparison.h"

#include "base/clock.h"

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

double comparison_middle(const struct comparison *comparison, const struct figure *figure)
{
    bool is_median = comparison->request.method == METHOD_ROUNDS || comparison->sides.count == 1;

    return is_median || !figure->values ? figure->median : figure->sample.mean;
}

bool comparison_has_repeats(const struct comparison *comparison)
{
    each (side, comparison->sides)
        if (side->runs.count < 2)
            return false;
    return true;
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
    each (row, comparison->rows) {
        row->is_key = same(row->name, DURATION) || row == comparison_cpu_time(comparison);
        each (rule, comparison->request.rules)
            row->is_key |= row == comparison_row_of_rule(comparison, rule);
    }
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
    double key_risk = risk_of_each(comparison, true), other_risk = risk_of_each(comparison, false);

    each (row, comparison->rows) {
        for (size_t side = 0; side < comparison->sides.count; side++) {
            if (comparison->request.method == METHOD_MEANS)
                row->changes[side] = change_of_means(row->figures, &row->figures[side]);
            else
                row->changes[side] =
                    change_by_rounds(row->figures, &row->figures[side], row->is_key ? key_risk : other_risk);
        }
    }
}

static bool has_gone_wrong(const struct report *run)
{
    return report_has_failed(run) || resource_value(run, RESOURCE_OOM_KILLS) || run->outcome != OUTCOME_COMPLETE;
}

/* Of side `whose`, the rounds on which the change of duration between the first side and `other` rests. */
static report_list typical_rounds(const struct comparison *comparison, size_t whose, size_t other)
{
    struct arena *arena = comparison->arena;
    report_list a = comparison->sides.items[0].runs, b = comparison->sides.items[other].runs;
    report_list runs = comparison->sides.items[whose].runs, typical = {0};
    size_t rounds = MIN(a.count, b.count), aside = trimmed_count(rounds);
    double *ratios = NEW(arena, double, rounds);

    if (comparison->request.method != METHOD_ROUNDS || !aside)
        return runs;
    for (size_t i = 0; i < rounds; i++)
        ratios[i] = (double)b.items[i].duration_ns / (double)MAX(a.items[i].duration_ns, 1);

    const double *sorted = values_sorted(arena, ratios, rounds);
    for (size_t i = 0; i < runs.count; i++) {
        bool is_typical = i < rounds && ratios[i] >= sorted[aside] && ratios[i] <= sorted[rounds - 1 - aside];

        if (is_typical || has_gone_wrong(&runs.items[i]))
            *PUSH(arena, &typical) = runs.items[i];
    }
    return typical;
}

static void add_slowdown(struct comparison *comparison, size_t side)
{
    struct arena *arena = comparison->arena;
    const struct change *duration = &comparison_row(comparison, DURATION)->changes[side];
    struct slowdown_request request = {comparison->sides.items[side].letter, duration->estimate.margin, false};
    struct report first = report_mean(arena, typical_rounds(comparison, 0, side));

    if (comparison->request.method == METHOD_ROUNDS && comparison_has_repeats(comparison)) {
        request.is_proven = duration->is_significant && duration->percent > 0;
        request.noise_ns = request.is_proven ? 0 : INFINITY;
    }
    if (side == 1)
        comparison->means[0] = first;
    comparison->means[side] = report_mean(arena, typical_rounds(comparison, side, side));
    comparison->slowdowns[side] = slowdown_between(arena, &first, &comparison->means[side], request);
}

static void warn_if_different(struct comparison *comparison, const struct side *side, const char *what,
                              const char *first, const char *other)
{
    if (first && other && !same(first, other))
        *PUSH(comparison->arena, &comparison->warnings) =
            arena_printf(comparison->arena, "A ran on another %s (%s) than %s (%s), which alone may change the numbers",
                         what, first, side->letter, other);
}

static void warn_of_hosts(struct comparison *comparison, const struct side *side)
{
    const struct report *other = side->runs.items;
    size_t before = comparison->warnings.count;

    each (first, comparison->sides.items->runs) {
        warn_if_different(comparison, side, "CPU", first->host.cpu, other->host.cpu);
        warn_if_different(comparison, side, "kernel", first->host.kernel, other->host.kernel);
        if (comparison->warnings.count > before)
            return;
    }
}

static bool have_same_events(const struct report *a, const struct report *b)
{
    if (a->events.count != b->events.count)
        return false;
    for (size_t i = 0; i < a->events.count; i++)
        if (!same(a->events.items[i].name, b->events.items[i].name))
            return false;
    return true;
}

/* A program names its events by their places, so two can be told apart only where those are the same. */
static void warn_of_formulas(struct comparison *comparison, const struct side *side)
{
    const struct report *first = comparison->sides.items->runs.items, *other = side->runs.items;

    if (!have_same_events(first, other))
        return;
    each (metric, first->metrics) {
        each (namesake, other->metrics) {
            bool are_computed = metric->program && namesake->program;

            if (are_computed && same(metric->name, namesake->name) && same(metric->pmu, namesake->pmu) &&
                !same(metric->program, namesake->program))
                *PUSH(comparison->arena, &comparison->warnings) = arena_printf(
                    comparison->arena, "%s has another formula in A than in %s", metric->name, side->letter);
        }
    }
}

static void warn_of_delays(struct comparison *comparison, const struct side *side)
{
    struct arena *arena = comparison->arena;
    uint64_t first_ns = comparison->sides.items->runs.items->delay_ns, other_ns = side->runs.items->delay_ns;

    if (first_ns != other_ns)
        *PUSH(arena, &comparison->warnings) = arena_printf(
            arena, "-D has left out %s of A, but %s of %s", first_ns ? duration_format(arena, first_ns) : "nothing",
            other_ns ? duration_format(arena, other_ns) : "nothing", side->letter);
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
        warn_of_hosts(&comparison, &sides.items[side]);
        warn_of_delays(&comparison, &sides.items[side]);
        warn_of_formulas(&comparison, &sides.items[side]);
    }
    return comparison;
}

struct comparison comparison_of_stored(struct arena *arena, side_list sides, bool with_setup)
{
    struct comparison_request request = {METHOD_MEANS, .with_setup = with_setup};

    if (sides_took_turns(sides)) {
        request.method = METHOD_ROUNDS;
        request.looks = sides.items->runs.items->looks;
    }
    return comparison_make(arena, sides, request);
}
