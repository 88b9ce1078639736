#include "analysis/gate.h"

#include "analysis/mismatch.h"
#include "analysis/quantity.h"
#include "base/units.h"
#include "model/ending.h"

#include <math.h>

/* A rule cannot pass if the confidence interval reaches this multiple of its limit. */
#define FARTHEST_REACH 3
/* Ten rounds miss a cost that falls on one run in five once in nine times, and twenty rounds once in 87. */
enum { FEWEST_TESTS_TO_PASS = 2, MOST_TESTS_WHILE_UNSURE = 3 };

/* One rule, applied to one row and one side. */
struct check {
    const struct comparison *comparison;
    struct rule rule;
    const struct row *row;
    size_t side;
};

static struct ruling ruling_of(enum ruling_outcome outcome, const char *detail)
{
    return (struct ruling){.outcome = outcome, .detail = detail};
}

/* Adds to `detail` how many runs it would take for the estimate's interval to exclude `value`. */
static struct ruling inconclusive(const struct check *check, enum ruling_outcome outcome, const char *detail,
                                  struct estimate estimate, double value)
{
    struct arena *arena = check->comparison->arena;
    size_t needed = estimate_count_to_exclude(estimate, value);
    const char *remedy;

    if (comparison_is_of_windows(check->comparison))
        remedy = "more pods, a longer window or a cost per unit of work may decide it";
    else if (needed)
        remedy = arena_printf(arena, "to be sure, it would take about %zu runs of each side (-r %zu)", needed, needed);
    else if (estimate.drift > 0)
        remedy = "the machine's speed or load may have changed between the sides, which \"oci-perf compare\" cancels";
    else
        remedy = arena_printf(arena, "to be sure, it would take over %s runs of each side",
                              number_grouped(arena, MOST_VALUES_NEEDED));
    return (struct ruling){
        .outcome = outcome, .detail = arena_printf(arena, "%s; %s", detail, remedy), .runs_needed = needed};
}

static struct ruling judge_exact(const struct check *check, double value, const char *fact)
{
    return ruling_of(rule_is_broken_by(&check->rule, value) ? RULING_FAILED : RULING_PASSED, fact);
}

static const char *describe_change(struct arena *arena, const char *name, struct percentages change)
{
    const char *interval = interval_shown(arena, change);
    double percent = change.centre;

    if (isinf(percent))
        return arena_printf(arena, "%s was 0, and no longer is", name);
    return arena_printf(arena, "%s %s%s", name,
                        is_shown_as_factor(percent) ? arena_printf(arena, "is %s as high", change_shown(arena, percent))
                                                    : arena_printf(arena, "changed by %+.2f%%", percent),
                        *interval ? arena_printf(arena, " (interval %s)", interval) : "");
}

/*
 * Only the mean can make a rule pass, since it includes the whole cost. A typical run can only count against the side.
 */
static struct ruling judge_interval(const struct check *check, const struct change *change, const char *fact)
{
    struct arena *arena = check->comparison->arena;
    const struct rule *rule = &check->rule;
    const struct estimate estimate = change->estimate;
    /* A rule such as 'task-clock>-10%' demands a gain, and is broken by no change at all. */
    bool demands_gain = rule_is_broken_by(rule, 0) && rule->limit != 0;
    double worse = rule->is_upper_limit ? 1 : -1, to_unit = change->base / 100;
    double harmless = demands_gain ? rule->limit : 0, farthest = demands_gain ? 0 : FARTHEST_REACH * rule->limit;
    double worst_end = estimate.centre + worse * estimate.margin;
    double typical_best_end = rule->is_upper_limit ? change->typical.low : change->typical.high;
    bool typical_is_past = rule_is_broken_by(rule, change->typical.centre) && worse * (typical_best_end - harmless) > 0;
    const char *mean_alone =
        describe_change(arena, check->row->name, (struct percentages){change->mean.centre, NAN, NAN});
    const char *typical = arena_printf(arena, "in a typical run %s", describe_change(arena, "it", change->typical));

    if (rule_is_broken_by(rule, change->mean.centre)) {
        /* If a typical run keeps to the limit, a few rounds cause the excess, which must then be significant. */
        bool typical_is_within = !isnan(change->typical.centre) && !rule_is_broken_by(rule, change->typical.centre);
        double to_exclude = (typical_is_within ? rule->limit : harmless) * to_unit;

        if (estimate_excludes(estimate, to_exclude))
            return ruling_of(RULING_FAILED, fact);
        if (typical_is_past)
            return ruling_of(RULING_FAILED, arena_printf(arena, "%s on average; the interval for a typical run is %s",
                                                         mean_alone, interval_shown(arena, change->typical)));
        return inconclusive(check, RULING_UNDECIDED,
                            arena_printf(arena, "%s, but these runs cannot tell that from chance", fact), estimate,
                            to_exclude);
    }
    if (!rule_is_broken_by(rule, worst_end / to_unit))
        return ruling_of(RULING_PASSED, fact);
    if (typical_is_past)
        return inconclusive(check, RULING_UNDECIDED, arena_printf(arena, "%s, but %s", fact, typical), estimate,
                            rule->limit * to_unit);
    if (worse * (worst_end - farthest * to_unit) >= 0)
        return inconclusive(check, RULING_UNDECIDED,
                            arena_printf(arena, "%s, and that interval reaches too far past the limit", fact), estimate,
                            farthest * to_unit);

    struct ruling ruling =
        inconclusive(check, RULING_UNSURE,
                     arena_printf(arena, "%s, which is within the limit, although not all of its interval is", fact),
                     estimate, rule->limit * to_unit);
    double typical_worst_end = rule->is_upper_limit ? change->typical.high : change->typical.low;
    double twice = (rule->limit + farthest) / 2; /* for a rule that demands a gain, half of that gain */

    ruling.may_be_twice_the_limit =
        worse * (worst_end / to_unit - twice) >= 0 || worse * (typical_worst_end - twice) >= 0;
    return ruling;
}

/*
 * A few pods give a wide interval, and more cannot be had by asking. So a ruling that the interval leaves open stands
 * if each pod of B, compared with each pod of A, gives that same ruling. One pod on each side is judged in just that
 * way.
 */
static struct ruling judge_each_pair(const struct check *check, struct ruling by_interval)
{
    struct arena *arena = check->comparison->arena;
    const struct distribution *a = check->row->distributions, *b = a + check->side;
    double least = (b->least / a->most - 1) * 100, most = (b->most / a->least - 1) * 100;

    if (by_interval.outcome != RULING_UNDECIDED || !(a->least > 0) ||
        rule_is_broken_by(&check->rule, least) != rule_is_broken_by(&check->rule, most))
        return by_interval;

    const struct percentages mean = {check->row->changes[check->side].mean.centre, NAN, NAN};
    return judge_exact(check, most,
                       arena_printf(arena, "%s (%s, from any pod of A to any pod of B)",
                                    describe_change(arena, check->row->name, mean),
                                    interval_shown(arena, (struct percentages){mean.centre, least, most})));
}

static struct ruling judge_change(const struct check *check)
{
    struct arena *arena = check->comparison->arena;
    const struct comparison_request *request = &check->comparison->request;
    const struct row *row = check->row;
    const struct change *change = &row->changes[check->side];
    const char *fact = describe_change(arena, row->name, change->mean);
    const struct distribution *other = &row->distributions[check->side];
    double first = row->distributions->least;

    if (isnan(change->estimate.margin) && (request->is_paired || request->needs_repeats))
        return ruling_of(RULING_UNFIT, arena_printf(arena,
                                                    "%s, but one run cannot tell a change from chance; that takes 2 "
                                                    "runs of each side or more (-r 10)",
                                                    fact));
    if (isnan(change->estimate.margin))
        return judge_exact(check, change->mean.centre, fact);
    if (row->distributions->most == first && other->least == first && other->most == first)
        return judge_exact(check, 0,
                           arena_printf(arena, "%s is %s in every run of both sides", row->name,
                                        quantity_shown(arena, first, row->unit)));
    if (comparison_is_of_windows(check->comparison) && !request->needs_repeats)
        return judge_each_pair(check, judge_interval(check, change, fact));
    return judge_interval(check, change, fact);
}

/* The highest run decides, since one run above a memory limit is killed. An upper bound can pass, but cannot fail. */
static struct ruling judge_peak(const struct check *check)
{
    struct arena *arena = check->comparison->arena;
    const struct distribution *distribution = &check->row->distributions[check->side];
    double most_certain = distribution->most_certain;
    bool is_certain = most_certain == distribution->most || rule_is_broken_by(&check->rule, most_certain);
    double most = is_certain ? most_certain : distribution->most;
    const char *fact = arena_printf(arena, "%s is %s%s%s", check->row->name, is_certain ? "" : "at most ",
                                    quantity_shown(arena, most, check->row->unit),
                                    distribution->least < distribution->most ? " in the highest run" : "");
    if (!is_certain && rule_is_broken_by(&check->rule, most))
        return ruling_of(RULING_UNFIT, arena_printf(arena, "%s: %s", fact, distribution->sample.reason ?: ""));
    return judge_exact(check, most, fact);
}

static struct ruling judge_value(const struct check *check)
{
    struct arena *arena = check->comparison->arena;
    const struct distribution *distribution = &check->row->distributions[check->side];
    size_t runs = distribution->sample.count, past = 0;
    struct estimate estimate = estimate_mean(distribution->values, runs, 0, 0.05);
    const char *fact = arena_printf(arena, "%s is %s", check->row->name, mean_shown(arena, distribution));

    for (size_t i = 0; i < runs; i++)
        past += rule_is_broken_by(&check->rule, distribution->values[i]);
    if (distribution->least < distribution->most)
        fact = arena_printf(arena, "%s (range %s)", fact, range_shown(arena, distribution));
    if (past == 0 || past == runs)
        return judge_exact(check, distribution->least, fact);
    fact = arena_printf(arena, "%s, and past the limit in %zu of %zu runs", fact, past, runs);
    if (estimate_excludes(estimate, check->rule.limit))
        return judge_exact(check, estimate.centre, fact);
    return inconclusive(check, RULING_UNDECIDED, fact, estimate, check->rule.limit);
}

static bool limits_a_peak(const struct check *check)
{
    const struct report *run = check->comparison->sides.items[check->side].runs.items;
    const struct number *resource = numbers_find(run->resources, check->row->name);

    return check->rule.is_upper_limit && resource && resource->kind == KIND_PEAK;
}

/* " of B" or " in B"; but "" for a job that is judged alone, since nothing shows its letter. */
static const char *naming_side(const struct comparison *comparison, const char *preposition, const struct side *side)
{
    return comparison->sides.count > 1 ? arena_printf(comparison->arena, " %s %s", preposition, side->letter) : "";
}

/* A job that was cut short did less, and would seem cheaper. NULL if all of the side's runs finished. */
static const char *why_unfinished(const struct comparison *comparison, const struct side *side)
{
    struct arena *arena = comparison->arena;
    const struct report *run = side_unfinished_run(side);

    return run ? arena_printf(arena, "a run%s %s", naming_side(comparison, "of", side), unfinished_shown(arena, run))
               : NULL;
}

/* NULL if the side's runs finished, and all have the number. */
static const char *why_unfit(const struct comparison *comparison, const struct side *side, const struct sample *sample)
{
    if (side_unfinished_run(side) || sample->status <= STATUS_SCALED)
        return why_unfinished(comparison, side);
    return arena_printf(comparison->arena, "it is %s%s: %s",
                        sample->status == STATUS_INCOMPLETE ? "incomplete" : "missing",
                        naming_side(comparison, "in", side), sample->reason ?: "");
}

/* NULL unless the side's number is only an upper bound, or is computed from one. */
static const char *why_bound(const struct comparison *comparison, const struct side *side, const struct sample *sample)
{
    if (!sample->bound)
        return NULL;
    return arena_printf(comparison->arena, "%s%s is %s",
                        sample->bound == BOUND_UPPER ? "its value" : "a peak that it reads",
                        naming_side(comparison, "in", side), sample->reason ?: "an upper bound");
}

/* Why the rule can neither pass nor fail; or NULL. Converts the rule's limit to the unit of its number. */
static const char *why_cannot_judge(struct check *check)
{
    struct arena *arena = check->comparison->arena;
    const struct side *first = check->comparison->sides.items, *side = first + check->side;
    const struct row *row = check->row;
    bool is_relative = check->rule.is_relative;
    struct error error;

    if (!row) {
        const char *hint = did_you_mean(arena, check->rule.name, sides_number_names(arena, check->comparison->sides));

        return why_unfit(check->comparison, is_relative && !side_unfinished_run(side) ? first : side,
                         &(struct sample){.status = STATUS_INVALID,
                                          .reason = arena_printf(arena, "it is not in the report%s", hint)});
    }

    const char *why = is_relative ? why_unfit(check->comparison, first, &row->distributions->sample) : NULL;
    why = why ?: why_unfit(check->comparison, side, &row->distributions[check->side].sample);
    if (!why && is_relative)
        why = why_bound(check->comparison, first, &row->distributions->sample);
    if (!why && (is_relative || !limits_a_peak(check)))
        why = why_bound(check->comparison, side, &row->distributions[check->side].sample);
    if (!why && is_relative && number_depends_on_machine(first->runs.items, row->name))
        why = mismatch_of_cpus(arena, first, side);
    if (!why && rule_take_unit(&check->rule, row->unit, &error) < 0)
        return arena_strdup(arena, error.message);
    return why;
}

/* Trusted without an exit are a window, a run of `stat`, and one of the first release, which has no resources. */
static bool may_hide_failure(const struct report *run)
{
    return run->exit.how == EXIT_NOT_KNOWN && !run->is_window && !same(run->run_id, STAT_RUN_ID) &&
           run->resources.count;
}

/* Why the rule cannot pass, although it can fail; or NULL. */
static const char *why_cannot_pass(const struct check *check)
{
    struct arena *arena = check->comparison->arena;
    const struct side *first = check->comparison->sides.items, *side = first + check->side;

    if (check->comparison->request.unfinished)
        return check->comparison->request.unfinished;
    each (run, side->runs)
        if (may_hide_failure(run))
            return arena_printf(arena, "the exit of a run%s is not known, so it may have failed",
                                naming_side(check->comparison, "of", side));
    if (!check->rule.is_relative)
        return mismatch_within(arena, side);
    return mismatch_within(arena, first)
               ?: mismatch_within(arena, side)
               ?: mismatch_of_delays(arena, first, side)
               ?: mismatch_of_filters(arena, first, side, check->row->name)
               ?: mismatch_of_formulas(arena, first, side, check->row->name);
}

static struct ruling judge(struct check check)
{
    const char *obstacle = why_cannot_judge(&check);

    if (obstacle || !check.row)
        return ruling_of(RULING_UNFIT, obstacle);

    struct ruling ruling = check.rule.is_relative  ? judge_change(&check)
                           : limits_a_peak(&check) ? judge_peak(&check)
                                                   : judge_value(&check);
    const char *doubt = ruling.outcome <= RULING_UNSURE ? why_cannot_pass(&check) : NULL;
    return doubt ? ruling_of(RULING_UNFIT, doubt) : ruling;
}

const struct judgement *judgement_planned(struct arena *arena, const struct comparison_request *request, size_t sides)
{
    struct judgement planned = {sides, .with_setup = request->with_setup,
                                .unfinished = "the command that makes these runs has not ended, or was killed"};

    each (rule, request->rules)
        *PUSH(arena, &planned.rules) = rule->text;
    return arena_copy(arena, &planned, 1, sizeof planned);
}

void gate_judge(struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    const struct comparison_request *request = &comparison->request;
    struct judgement *judgement = &comparison->judgement;

    *judgement = *judgement_planned(arena, request, comparison->sides.count);
    judgement->unfinished = request->unfinished;
    for (size_t side = comparison->sides.count > 1; side < comparison->sides.count; side++) {
        each (rule, request->rules) {
            struct ruling ruling =
                judge((struct check){comparison, *rule, comparison_row_of_rule(comparison, rule), side});

            ruling.rule = rule->text;
            ruling.side = comparison->sides.items[side].letter;
            *PUSH(arena, &judgement->rulings) = ruling;
        }
    }
    /* Interleaved sides are one piece of work, which cannot pass if any side did not finish. */
    each (side, comparison->sides)
        if (request->is_paired && !judgement->unfinished)
            judgement->unfinished = why_unfinished(comparison, side);
}

/* Prefers a final judgement to a planned one: the command may have been killed while it updated its runs. */
static const struct judgement *stored_judgement(side_list sides)
{
    const struct judgement *found = NULL;

    /* The judgements of sides that were not run together belong to other comparisons. */
    if (sides.count != 1 && !sides_are_interleaved(sides))
        return NULL;
    each (side, sides)
        each (run, side->runs)
            if (run->judgement && (!found || (found->unfinished && !found->rulings.count)))
                found = run->judgement;
    return found;
}

const char *gate_why_cut_short(report_list runs)
{
    const struct judgement *stored = stored_judgement((side_list){&(struct side){.runs = runs}, 1});

    return stored ? stored->unfinished : NULL;
}

enum gate_verdict gate_stored_verdict(side_list sides)
{
    const struct judgement *stored = stored_judgement(sides);

    return stored ? gate_verdict(&(struct comparison){.judgement = *stored}) : GATE_NO_VERDICT;
}

struct comparison gate_restore(struct arena *arena, side_list sides, bool with_setup)
{
    struct comparison_request request = {sides_are_interleaved(sides), with_setup,
                                         .interim_tests = sides.items->runs.items->interim_tests};
    const struct judgement *stored = stored_judgement(sides);

    if (stored) {
        struct rule rule;

        request.with_setup |= stored->with_setup;
        request.unfinished = stored->unfinished;
        each (text, stored->rules)
            if (rule_parse(arena, *text, &rule, &(struct error){0}) == 0)
                *PUSH(arena, &request.rules) = rule;
    }

    struct comparison comparison = comparison_make(arena, sides, request);
    if (stored)
        comparison.judgement = *stored;
    else
        gate_judge(&comparison);
    return comparison;
}

const struct ruling *gate_worst_ruling(const struct comparison *comparison)
{
    const struct ruling *worst = NULL;

    each (ruling, comparison->judgement.rulings)
        if (!worst || ruling->outcome > worst->outcome)
            worst = ruling;
    return worst;
}

enum gate_verdict gate_verdict(const struct comparison *comparison)
{
    const struct ruling *worst = gate_worst_ruling(comparison);

    if (worst && worst->outcome == RULING_FAILED)
        return GATE_FAILED;
    if (comparison->judgement.unfinished || (worst && worst->outcome >= RULING_UNDECIDED))
        return GATE_CANNOT_JUDGE;
    return worst ? GATE_PASSED : GATE_NO_VERDICT;
}

bool gate_wants_more_rounds(const struct comparison *comparison, unsigned tests_done)
{
    /* More rounds change nothing for a side that has failed a rule, or is unfit for one. */
    static const unsigned most_tests[RULING_FAILED + 1] = {[RULING_PASSED] = FEWEST_TESTS_TO_PASS,
                                                           [RULING_UNSURE] = MOST_TESTS_WHILE_UNSURE,
                                                           [RULING_UNDECIDED] = GATE_MOST_INTERIM_TESTS};

    for (size_t side = 1; side < comparison->sides.count; side++) {
        enum ruling_outcome worst = RULING_PASSED;

        each (ruling, comparison->judgement.rulings)
            if (same(ruling->side, comparison->sides.items[side].letter))
                worst = MAX(worst, ruling->may_be_twice_the_limit ? RULING_UNDECIDED : ruling->outcome);
        if (tests_done < MIN(most_tests[worst], comparison->request.interim_tests))
            return true;
    }
    return false;
}
