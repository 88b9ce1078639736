#include "compare/gate.h"

#include "compare/wording.h"
#include "report/format.h"

#include <math.h>

enum { MOST_LOOKS_WHILE_UNSURE = 3 };

/* What the runs say about one rule on one side. */
struct evidence {
    const char *fact;         /* "task-clock changed by +7.10%" */
    bool is_past_limit;       /* the best guess is */
    bool is_proven;           /* and that is not chance */
    struct estimate estimate; /* no margin without repeats */
    double limit, no_change;  /* in the estimate's terms */
};

/* A gate that cannot be judged must not pass. Nor may one on a job that was cut short, and so did less. */
static const char *why_unfit(struct arena *arena, const struct side *side, const struct sample *sample)
{
    each (run, side->runs) {
        if (resource_value(run, RESOURCE_OOM_KILLS))
            return arena_printf(arena, "a run of %s ran out of memory, and had a process OOM-killed", side->letter);
        if (report_has_failed(run))
            return arena_printf(arena, "a run of %s failed, with %s", side->letter, failure_shown(arena, run));
    }
    if (sample->status > STATUS_SCALED)
        return arena_printf(arena, "it is %s in %s: %s", sample->status == STATUS_INCOMPLETE ? "incomplete" : "missing",
                            side->letter, sample->reason ?: "");
    each (run, side->runs) {
        if (run->outcome == OUTCOME_RUNNING)
            return arena_printf(arena, "a container of %s has not ended yet", side->letter);
        if (run->outcome != OUTCOME_COMPLETE)
            return arena_printf(arena, "a run of %s is %s: %s", side->letter, outcome_name(run->outcome),
                                run->reason ?: "");
    }
    return NULL;
}

static struct evidence weigh_change(struct arena *arena, const struct rule *rule, const struct row *row, size_t side)
{
    const struct change *change = &row->changes[side];
    const char *interval = interval_shown(arena, change);
    const char *fact = isinf(change->percent)
                           ? arena_printf(arena, "%s was 0, and no longer is", row->name)
                           : arena_printf(arena, "%s changed by %+.2f%%", row->name, change->percent);
    /* A rule such as 'task-clock>-10%' demands a gain, and is broken by no change at all. */
    bool demands_gain = rule_is_broken_by(rule, 0) && rule->limit != 0;
    double limit = change_from_percent(change, rule->limit), no_change = demands_gain ? limit : 0;

    /* No number of runs would give a change in percent of 0 an interval. */
    if (change->base == 0 && change->percent == 0) {
        bool is_always = row->figures[0].most == 0 && row->figures[side].most == 0;

        fact = arena_printf(arena, "%s is 0 in %s of both sides", row->name, is_always ? "every run" : "most runs");
        return (struct evidence){fact, rule_is_broken_by(rule, 0), .is_proven = true};
    }
    if (*interval)
        fact = arena_printf(arena, "%s (interval %s)", fact, interval);
    return (struct evidence){fact,
                             rule_is_broken_by(rule, change->percent),
                             estimate_excludes(change->estimate, no_change),
                             change->estimate,
                             limit,
                             no_change};
}

static bool limits_a_peak(const struct rule *rule, const struct row *row)
{
    enum resource resource = resource_find(row->name);

    return rule->is_upper_limit && resource != RESOURCE_COUNT && resource_types[resource].kind == KIND_PEAK;
}

/* One run that goes over is enough to be killed at such a limit. */
static struct evidence weigh_peak(struct arena *arena, const struct rule *rule, const struct row *row, size_t side)
{
    const struct figure *figure = &row->figures[side];
    const char *fact = arena_printf(arena, "%s is %s%s", row->name, quantity_shown(arena, figure->most, row->unit),
                                    figure->least < figure->most ? " in the highest run" : "");

    return (struct evidence){fact, rule_is_broken_by(rule, figure->most), .is_proven = true};
}

static size_t runs_past_limit(const struct rule *rule, const struct figure *figure)
{
    size_t count = 0;

    for (size_t i = 0; i < figure->sample.count; i++)
        count += rule_is_broken_by(rule, figure->values[i]);
    return count;
}

static struct evidence weigh_level(const struct comparison *comparison, const struct rule *rule, const struct row *row,
                                   size_t side)
{
    struct arena *arena = comparison->arena;
    const struct figure *figure = &row->figures[side];
    struct estimate estimate = estimate_trimmed(figure->values, figure->sample.count, 0, 0.05);
    const char *fact = arena_printf(arena, "%s is %s", row->name, middle_shown(comparison, figure));
    size_t past = runs_past_limit(rule, figure);
    bool is_broken_by_all = past == figure->sample.count;

    if (figure->least < figure->most)
        fact = arena_printf(arena, "%s (range %s)", fact, range_shown(arena, figure));
    if (past && !is_broken_by_all)
        fact = arena_printf(arena, "%s, and past the limit in %zu of %zu runs", fact, past, figure->sample.count);
    if (!past)
        estimate.margin = 0;
    return (struct evidence){fact,
                             rule_is_broken_by(rule, comparison_middle(comparison, figure)),
                             is_broken_by_all || estimate_excludes(estimate, rule->limit),
                             estimate,
                             rule->limit,
                             rule->limit};
}

static struct evidence weigh(const struct comparison *comparison, const struct rule *rule, const struct row *row,
                             size_t side)
{
    if (rule->is_relative)
        return weigh_change(comparison->arena, rule, row, side);
    if (limits_a_peak(rule, row))
        return weigh_peak(comparison->arena, rule, row, side);
    return weigh_level(comparison, rule, row, side);
}

static const char *runs_needed_shown(struct arena *arena, const struct evidence *evidence, size_t needed)
{
    if (isnan(evidence->estimate.margin))
        return "that takes 2 runs of each side or more (-r 10)";
    if (!needed)
        return arena_printf(arena, "it would take over %s runs of each side",
                            number_grouped(arena, MOST_VALUES_NEEDED));
    return arena_printf(arena, "it would take about %zu runs of each side (-r %zu)", needed, needed);
}

static void decide(const struct comparison *comparison, const struct evidence *evidence, struct ruling *ruling)
{
    struct arena *arena = comparison->arena;
    bool needs_proof = comparison->request.method == METHOD_ROUNDS || comparison->request.needs_significance;
    bool lacks_repeats = isnan(evidence->estimate.margin);
    bool is_clear = evidence->estimate.margin == 0 || estimate_excludes(evidence->estimate, evidence->limit);

    ruling->message = evidence->fact;
    if (evidence->is_past_limit && (evidence->is_proven || !needs_proof)) {
        ruling->outcome = RULING_FAILED;
    } else if (!evidence->is_past_limit && (is_clear || !needs_proof)) {
        ruling->outcome = RULING_PASSED;
    } else if (evidence->is_past_limit || lacks_repeats) {
        ruling->outcome = lacks_repeats ? RULING_UNFIT : RULING_UNDECIDED;
        ruling->runs_needed = estimate_count_to_exclude(evidence->estimate, evidence->no_change);
        ruling->message = arena_printf(arena, "%s, but these runs cannot tell that from chance; %s", evidence->fact,
                                       runs_needed_shown(arena, evidence, ruling->runs_needed));
    } else {
        ruling->outcome = RULING_UNSURE;
        ruling->runs_needed = estimate_count_to_exclude(evidence->estimate, evidence->limit);
        ruling->message = arena_printf(arena, "%s. To rule the limit out, %s", evidence->fact,
                                       runs_needed_shown(arena, evidence, ruling->runs_needed));
    }
}

static const char *find_obstacle(const struct comparison *comparison, struct rule *rule, const struct row *row,
                                 size_t side)
{
    struct arena *arena = comparison->arena;
    const struct side *sides = comparison->sides.items;
    struct error error;

    if (!row) {
        const char *hint = did_you_mean(arena, rule->name, sides_number_names(arena, comparison->sides));

        return why_unfit(arena, sides,
                         &(struct sample){.status = STATUS_INVALID,
                                          .reason = arena_printf(arena, "it is not in the report%s", hint)});
    }

    const char *why = rule->is_relative ? why_unfit(arena, sides, &row->figures->sample) : NULL;
    why = why ?: why_unfit(arena, &sides[side], &row->figures[side].sample);
    if (!why && rule_take_unit(rule, row->unit, &error) < 0)
        return arena_strdup(arena, error.message);
    return why;
}

static const char *outcome_shown(const struct comparison *comparison, enum ruling_outcome outcome)
{
    bool by_rounds = comparison->request.method == METHOD_ROUNDS;

    if (outcome <= RULING_UNSURE)
        return "passed";
    if (outcome == RULING_UNDECIDED && !by_rounds)
        return "is undecided, and so does not fail";
    return outcome < RULING_FAILED && by_rounds ? "cannot be judged" : "failed";
}

static struct ruling judge(const struct comparison *comparison, struct rule rule, size_t side)
{
    struct arena *arena = comparison->arena;
    const struct row *row = comparison_row_of_rule(comparison, &rule);
    struct ruling ruling = {rule.text, comparison->sides.items[side].letter, .outcome = RULING_UNFIT,
                            .message = find_obstacle(comparison, &rule, row, side)};

    if (row && !ruling.message) {
        const struct evidence evidence = weigh(comparison, &rule, row, side);

        decide(comparison, &evidence, &ruling);
    }
    ruling.message =
        arena_printf(arena, "gate '%s' %s%s: %s", rule.text, outcome_shown(comparison, ruling.outcome),
                     comparison->sides.count > 2 ? arena_printf(arena, " for %s", ruling.side) : "", ruling.message);
    return ruling;
}

static void warn_of_unknown_exit(struct comparison *comparison, const struct side *side)
{
    each (run, side->runs) {
        if (run->exit.how == EXIT_NOT_KNOWN && !report_has_failed(run) && run->outcome == OUTCOME_COMPLETE) {
            *PUSH(comparison->arena, &comparison->warnings) = arena_printf(
                comparison->arena, "the exit of a run of %s is not known, so the gate cannot tell whether it failed",
                side->letter);
            return;
        }
    }
}

enum ruling_outcome gate_judge(struct comparison *comparison)
{
    enum ruling_outcome worst = RULING_PASSED;

    for (size_t side = comparison->sides.count > 1; side < comparison->sides.count; side++)
        each (rule, comparison->request.rules)
            *PUSH(comparison->arena, &comparison->rulings) = judge(comparison, *rule, side);
    each (side, comparison->sides)
        if (comparison->rulings.count)
            warn_of_unknown_exit(comparison, side);
    each (ruling, comparison->rulings)
        worst = MAX(worst, ruling->outcome);
    return worst;
}

/* A change that seems to be within its limit passes anyway, so it is worth fewer runs than one that cannot be judged.
 */
bool gate_wants_more_runs(enum ruling_outcome worst, unsigned looks_done)
{
    if (worst == RULING_UNSURE)
        return looks_done < MOST_LOOKS_WHILE_UNSURE;
    return worst == RULING_UNDECIDED && looks_done < GATE_MOST_LOOKS;
}
