#include "render/wording.h"

#include "analysis/idle.h"
#include "analysis/quantity.h"
#include "base/clock.h"
#include "model/ending.h"
#include "render/format.h"

#include <ctype.h>
#include <math.h>

#define LARGE_CHANGE_PERCENT 10
#define WIDE_INTERVAL_PERCENT 50
/* A smaller slowdown is given as a time. */
#define LEAST_FACTOR 1.5

const char *side_shown(struct arena *arena, const struct side *side)
{
    const struct report *first = side->runs.items;
    const char *image = first->container.image;
    bool is_sum = side->runs.count == 1 && report_is_sum(first);
    size_t runs = is_sum ? first->runs : side_run_count(side);
    strings facts = {0};

    if (image && !strstr(side->title, strrchr(image, '/') ? strrchr(image, '/') + 1 : image))
        *PUSH(arena, &facts) = image;
    if (side_is_of_pods(side))
        return arena_printf(arena, "%s  (%s%s%zu pod%s)", side->title, join(arena, facts, ""), facts.count ? ", " : "",
                            runs, runs == 1 ? "" : "s");
    if (first->is_window)
        return arena_printf(arena, "%s  (%s)", side->title, window_shown(arena, first));

    const label_list labels = side_labels(arena, side);
    each (label, labels)
        *PUSH(arena, &facts) = arena_printf(arena, "%s=%s", label->key, label->value);
    *PUSH(arena, &facts) = arena_printf(arena, "%s%zu %s%s", is_sum ? "sum of " : "", runs,
                                        report_is_sum(first) && !is_sum ? "sum" : "run", runs == 1 ? "" : "s");
    return arena_printf(arena, "%s  (%s)", side->title, join(arena, facts, ", "));
}

const char *main_cause_shown(const struct comparison *comparison, size_t side)
{
    static const char *const causes[CAUSE_COUNT] = {[CAUSE_OOM_KILL] = "an OOM kill",
                                                    [CAUSE_PIDS_LIMIT] = "a pids limit",
                                                    [CAUSE_FAILED] = "a failure",
                                                    [CAUSE_CPU_LIMIT] = "a CPU limit",
                                                    [CAUSE_CPU_CONTENTION] = "other processes on its CPUs",
                                                    [CAUSE_MEMORY_LIMIT] = "a memory limit",
                                                    [CAUSE_IO] = "waiting for the disk",
                                                    [CAUSE_MORE_WORK] = "more work",
                                                    [CAUSE_SLOWER_CPU] = "the same work running more slowly",
                                                    [CAUSE_IDLE] = "idle time"};
    finding_list findings = comparison->slowdowns[side].findings;

    return findings.count ? causes[findings.items->cause] : NULL;
}

/* "+4.1%; interval +2.0% to +6.3%". If only a typical run changed significantly, gives that change as well. */
static const char *change_in_brackets(struct arena *arena, const struct change *change)
{
    const char *mean = change_shown(arena, change->mean.centre), *interval = interval_shown(arena, change->mean);

    if (change_is_only_typical(change))
        return arena_printf(arena, "%s in the mean, which is uncertain; %s in a typical run, interval %s", mean,
                            change_shown(arena, change->typical.centre), interval_shown(arena, change->typical));
    return arena_printf(arena, "%s%s%s", mean, *interval ? "; interval " : "", interval);
}

static const char *duration_verdict(const struct comparison *comparison, size_t side)
{
    struct arena *arena = comparison->arena;
    const struct row *row = comparison_row(comparison, DURATION);
    const struct change *change = &row->changes[side];
    const char *letter = comparison->sides.items[side].letter;

    if (isnan(change->mean.centre))
        return arena_printf(arena, "%s cannot be compared with A.", letter);

    const char *times = arena_printf(arena, "%s against %s (%s)", mean_shown(arena, &row->distributions[side]),
                                     mean_shown(arena, row->distributions), change_in_brackets(arena, change));
    if (!side_has_repeats(comparison, side))
        return arena_printf(arena, "%s took %s. One run cannot tell a change from chance.", letter, times);
    if (change_is_significant(change))
        return arena_printf(arena, "%s is %s than A: %s.", letter, change->mean.centre > 0 ? "slower" : "faster",
                            times);
    if (comparison->slowdowns[side].ns > 0)
        return arena_printf(arena, "%s took longer than A, but the machine's load had changed: %s.", letter, times);
    if (fabs(change->mean.centre) < LARGE_CHANGE_PERCENT && change->mean.high < WIDE_INTERVAL_PERCENT)
        return arena_printf(arena, "%s is not measurably slower or faster than A: %s.", letter, times);
    return arena_printf(arena, "The runs vary too much to tell whether %s is slower or faster than A: %s.", letter,
                        times);
}

/* A side that is held back gets less CPU time, and so seems cheaper. The findings say that of B. */
static const char *stalls_of_windows(const struct comparison *comparison, size_t side)
{
    const struct report *a = comparison->means;
    const struct stalls before = stalls_of(a), now = stalls_of(&comparison->means[side]);

    for (enum stall stall = 0; stall < STALL_COUNT; stall++)
        if (before.ns[stall] - now.ns[stall] >= LEAST_STALL_SHARE * (double)a->duration_ns)
            return arena_printf(comparison->arena, " But A %s%s for %.0f%% of its time.",
                                stall == STALL_IO ? "" : "was ", stall_phrase(comparison->arena, a, stall_cause(stall)),
                                100 * before.ns[stall] / (double)MAX(a->duration_ns, 1));
    return comparison->slowdowns[side].findings.count ? "" : " No cause held it back for much longer.";
}

static const char *windows_verdict(const struct comparison *comparison, size_t side)
{
    const struct report *a = comparison->means, *b = &comparison->means[side];
    const struct row *cpu_time = comparison_cpu_time(comparison);
    const char *letter = comparison->sides.items[side].letter;
    const char *stalls = stalls_of_windows(comparison, side);
    double a_ns = cpu_time ? cpu_time->distributions[0].sample.mean : (double)resource_cpu_ns(a);
    double b_ns = cpu_time ? cpu_time->distributions[side].sample.mean : (double)resource_cpu_ns(b);

    if (cpu_time ? !cpu_time->distributions[0].values || !cpu_time->distributions[side].values : !a_ns || !b_ns)
        return arena_printf(comparison->arena, "The CPU time of %s cannot be compared with A's.%s", letter, stalls);

    double b_cpus = b_ns / (double)MAX(b->duration_ns, 1), a_cpus = a_ns / (double)MAX(a->duration_ns, 1);
    if (side_is_of_pods(comparison->sides.items))
        return arena_printf(comparison->arena, "A pod of %s used %.3g CPUs, and one of A %.3g (%s).%s", letter, b_cpus,
                            a_cpus, change_shown(comparison->arena, b_cpus == a_cpus ? 0 : (b_cpus / a_cpus - 1) * 100),
                            stalls);
    return arena_printf(comparison->arena, "%s used %.3g CPUs, and A %.3g.%s", letter, b_cpus, a_cpus, stalls);
}

const char *verdict_shown(const struct comparison *comparison, size_t side)
{
    struct arena *arena = comparison->arena;
    const char *letter = comparison->sides.items[side].letter, *cause = main_cause_shown(comparison, side);
    const struct row *cpu_time = comparison_cpu_time(comparison);
    const char *verdict = duration_verdict(comparison, side);
    const struct report *cut_short = &comparison->means[report_has_nonzero_exit(&comparison->means[side]) ? side : 0];

    if (comparison_is_of_windows(comparison))
        return windows_verdict(comparison, side);
    if (report_has_nonzero_exit(cut_short))
        return arena_printf(
            arena, "%s %s, so the times mean little.", cut_short == comparison->means ? "A" : letter,
            report_has_failed(cut_short) || resource_value(cut_short, RESOURCE_OOM_KILLS) ? "failed" : "was stopped");
    if (comparison->slowdowns[side].culprits)
        return arena_printf(arena, "%s %s", verdict, comparison->slowdowns[side].culprits);
    if (cause)
        return arena_printf(arena, "%s The main cause is %s.", verdict, cause);
    if (!cpu_time || !change_is_significant(&cpu_time->changes[side]) ||
        change_is_significant(&comparison_row(comparison, DURATION)->changes[side]))
        return verdict;
    return arena_printf(arena, "%s uses %s CPU time than A (%s). %s", letter,
                        cpu_time->changes[side].mean.centre > 0 ? "more" : "less",
                        change_in_brackets(arena, &cpu_time->changes[side]), verdict);
}

const char *conclusion_shown(const struct comparison *comparison, size_t side)
{
    struct arena *arena = comparison->arena;
    const struct distribution *durations = comparison_row(comparison, DURATION)->distributions;
    const char *letter = comparison->sides.items[side].letter, *culprit = comparison->slowdowns[side].culprits;
    double a = durations[0].sample.mean, b = durations[side].sample.mean;

    if (!culprit || !(b > a))
        return NULL;
    if (b >= LEAST_FACTOR * a)
        return arena_printf(arena, "%s is %.*f times as slow as A. %s", letter, b < 10 * a, b / a, culprit);
    return arena_printf(arena, "%s is %s slower than A. %s", letter, duration_format(arena, count_round(b - a)),
                        culprit);
}

const char *ruling_outcome_shown(enum ruling_outcome outcome)
{
    if (outcome <= RULING_UNSURE)
        return "passed";
    return outcome == RULING_FAILED ? "failed" : "cannot be judged";
}

const char *ruling_shown(const struct comparison *comparison, const struct ruling *ruling)
{
    struct arena *arena = comparison->arena;

    return arena_printf(arena, "gate '%s' %s%s: %s", ruling->rule, ruling_outcome_shown(ruling->outcome),
                        comparison->judgement.sides > 2 ? arena_printf(arena, " for %s", ruling->side) : "",
                        ruling->detail);
}

/* The ruling that the headline reports. NULL if the headline reports unfinished work, or there are no rules. */
static const struct ruling *ruling_of_headline(const struct comparison *comparison)
{
    const struct ruling *worst = gate_worst_ruling(comparison);

    return comparison->judgement.unfinished && worst && worst->outcome != RULING_FAILED ? NULL : worst;
}

static const char *reason_for_verdict(const struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    const struct judgement *judgement = &comparison->judgement;
    const struct ruling *worst = ruling_of_headline(comparison);
    const char *why = judgement->unfinished;

    if (!worst)
        return *why ? arena_printf(arena, "%c%s.", toupper((unsigned char)*why), why + 1) : "";

    const char *side = judgement->sides > 1 ? worst->side : "The job";
    if (worst->outcome == RULING_FAILED)
        return arena_printf(arena, "%s breaks the rule '%s': %s.", side, worst->rule, worst->detail);
    if (worst->outcome >= RULING_UNDECIDED)
        return arena_printf(arena, "%s may or may not keep to the rule '%s': %s.", side, worst->rule, worst->detail);
    if (judgement->rulings.count == 1)
        return arena_printf(arena, "%s keeps to the rule '%s': %s.", side, worst->rule, worst->detail);
    return arena_printf(arena, "%s keeps to %s.", judgement->sides > 2 ? "Every side" : side,
                        judgement->rules.count > 1 ? "every rule" : arena_printf(arena, "the rule '%s'", worst->rule));
}

static const struct headline headlines[] = {[GATE_PASSED] = {"Passed", .style = STYLE_GOOD},
                                            [GATE_FAILED] = {"Failed", .style = STYLE_BAD},
                                            [GATE_CANNOT_JUDGE] = {"Cannot be judged", .style = STYLE_WARNING}};

struct headline overall_headline(struct arena *arena, side_list sides)
{
    size_t counts[LENGTH(headlines)] = {0};

    for (size_t done = 0; done < sides.count;) {
        SCOPED_ARENA(scratch);

        counts[gate_stored_verdict(sides_take_comparison(&scratch, sides, &done))]++;
    }

    size_t passed = counts[GATE_PASSED], failed = counts[GATE_FAILED], open = counts[GATE_CANNOT_JUDGE];
    if (passed + failed + open < 2)
        return headlines[GATE_NO_VERDICT];

    struct headline headline = headlines[failed ? GATE_FAILED : open ? GATE_CANNOT_JUDGE : GATE_PASSED];
    headline.sentence =
        arena_printf(arena, "Of the %zu results below, %zu passed, %zu failed, and %zu cannot be judged.",
                     passed + failed + open, passed, failed, open);
    return headline;
}

struct headline comparison_headline(const struct comparison *comparison)
{
    struct headline headline = headlines[gate_verdict(comparison)];

    headline.sentence = headline.word ? reason_for_verdict(comparison) : NULL;
    return headline;
}

static styled_list finding_statements(struct arena *arena, const char *verdict, finding_list findings)
{
    styled_list statements = {0};

    if (verdict)
        *PUSH(arena, &statements) = (struct styled_text){verdict, STYLE_BOLD};
    each (finding, findings)
        *PUSH(arena, &statements) =
            (struct styled_text){finding->message, finding->tense == TENSE_PAST     ? STYLE_PLAIN
                                                   : finding->cause <= CAUSE_FAILED ? STYLE_BAD
                                                                                    : STYLE_WARNING};
    return statements;
}

styled_list run_statements(struct arena *arena, const struct report *report)
{
    const styled_list findings = finding_statements(arena, NULL, findings_of(arena, report));
    const struct incidents *incidents = &report->incidents;
    const char *idle = idle_shown(arena, report);
    styled_list statements = {0};

    if (incidents->knows_now && !incidents->now.count && (findings.count || incidents->all.count) &&
        !report->limits.hung_at_memory_limit)
        *PUSH(arena, &statements) = (struct styled_text){"Now: nothing holds it back.", STYLE_PLAIN};
    each (finding, findings)
        *PUSH(arena, &statements) = *finding;
    /* The findings of a short run say all that there is. */
    each (incident, incidents->all)
        if (report->is_window || report->duration_ns >= HISTORY_RING_SECONDS(0) * SECOND)
            *PUSH(arena, &statements) = (struct styled_text){incident_shown(arena, report, incident), STYLE_PLAIN};
    if (idle)
        *PUSH(arena, &statements) = (struct styled_text){idle, STYLE_PLAIN};
    return statements;
}

styled_list side_statements(const struct comparison *comparison, size_t side)
{
    const struct slowdown *slowdown = &comparison->slowdowns[side];
    finding_list findings = {0};

    /* The verdict has the culprits. Of their findings, only that of a slower CPU says more. */
    each (finding, slowdown->findings)
        if (finding >= slowdown->findings.items + slowdown->culprit_count || finding->cause == CAUSE_SLOWER_CPU)
            *PUSH(comparison->arena, &findings) = *finding;
    return finding_statements(comparison->arena, verdict_shown(comparison, side), findings);
}

styled_list ruling_statements(const struct comparison *comparison, enum ruling_choice choice)
{
    static const enum style styles[] = {[RULING_PASSED] = STYLE_GOOD,
                                        [RULING_UNSURE] = STYLE_GOOD,
                                        [RULING_UNDECIDED] = STYLE_WARNING,
                                        [RULING_UNFIT] = STYLE_WARNING,
                                        [RULING_FAILED] = STYLE_BAD};
    struct arena *arena = comparison->arena;
    const struct judgement *judgement = &comparison->judgement;
    const struct ruling *headline = ruling_of_headline(comparison);
    styled_list statements = {0};
    bool tells_of_unfinished = false;

    each (ruling, judgement->rulings) {
        bool has_passed = ruling->outcome <= RULING_UNSURE, is_unfinished = same(ruling->detail, judgement->unfinished);
        bool is_in_headline = headline ? ruling == headline : is_unfinished;

        if (choice == RULINGS_ALL || (choice == RULINGS_PASSED ? has_passed : !has_passed && !is_in_headline))
            *PUSH(arena, &statements) = (struct styled_text){ruling_shown(comparison, ruling), styles[ruling->outcome]};
        tells_of_unfinished |= is_unfinished;
    }
    if (choice == RULINGS_ALL && judgement->unfinished && !tells_of_unfinished)
        *PUSH(arena, &statements) =
            (struct styled_text){arena_printf(arena, "not finished: %s", judgement->unfinished), STYLE_WARNING};
    each (warning, comparison->warnings)
        if (choice != RULINGS_PASSED)
            *PUSH(arena, &statements) =
                (struct styled_text){arena_printf(arena, "warning: %s", *warning), STYLE_WARNING};
    return statements;
}
