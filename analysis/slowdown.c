#include "analysis/slowdown.h"

#include "analysis/evaluate.h"
#include "base/clock.h"

#include <math.h>

/* B is slower from these shares of A's duration. A machine's speed drifts, which even repeats do not show. */
#define LEAST_IF_PROVEN 0.02
#define LEAST_WITH_REPEATS 0.10
#define LEAST_WITHOUT_REPEATS 0.15
/* And from this much more, since a short job may lose a time slice. */
#define JITTER_WITH_REPEATS MILLISECOND
#define JITTER_WITHOUT_REPEATS (7 * MILLISECOND)
/* A cause is named from this share of the slowdown. */
#define LEAST_SHARE 0.10
#define SEVERAL_CPUS 1.25

struct side {
    const struct report *report;
    struct stalls stalls;
    double duration_ns, cpu_ns; /* the second is NaN if it is not known */
};

struct comparison {
    struct arena *arena;
    struct slowdown_request request;
    struct side a, b;
    double slowdown_ns;
    double parts[CAUSE_COUNT];
    double fewer_cpus_ns; /* of the part of CAUSE_CPU_LIMIT */
};

static double count_of(const struct report *report, const char *name)
{
    const struct number *event = report_find_count(report, name);

    return event ? number_value(event) : NAN;
}

/* B's count as a multiple of A's; NaN unless both count the same thing. */
static double ratio_of(const struct comparison *comparison, const char *name)
{
    const struct number *a = report_find_count(comparison->a.report, name),
                        *b = report_find_count(comparison->b.report, name);

    return a && b && same(a->name, b->name) && a->count.value ? number_value(b) / number_value(a) : NAN;
}

static double resource_rise(const struct comparison *comparison, enum resource resource)
{
    return number_value(report_resource(comparison->b.report, resource)) -
           number_value(report_resource(comparison->a.report, resource));
}

static double cpu_time(const struct report *report)
{
    return number_value(report_resource(report, RESOURCE_CPU_USER)) +
           number_value(report_resource(report, RESOURCE_CPU_SYSTEM));
}

/* How many CPUs A kept busy while nothing stalled it. */
static double parallelism(const struct side *side)
{
    double free_ns = side->duration_ns;

    for (size_t stall = 0; stall < STALL_COUNT; stall++)
        free_ns -= side->stalls.ns[stall];
    return free_ns > 0 ? fmax(side->cpu_ns / free_ns, 1) : 1;
}

/* What a hypervisor took is the machine's noise, and would pass for work. */
static void leave_out_steal(struct side *side)
{
    double ns = stolen_ns(side->report);

    side->duration_ns -= fmin(ns / parallelism(side), side->duration_ns);
    side->cpu_ns -= ns;
}

static void describe_sides(struct comparison *comparison, const struct report *a, const struct report *b)
{
    bool by_clock = report_find_count(a, "task-clock") && report_find_count(b, "task-clock");

    comparison->a =
        (struct side){a, stalls_of(a), (double)a->duration_ns, by_clock ? count_of(a, "task-clock") : cpu_time(a)};
    comparison->b =
        (struct side){b, stalls_of(b), (double)b->duration_ns, by_clock ? count_of(b, "task-clock") : cpu_time(b)};
    if (by_clock) {
        leave_out_steal(&comparison->a);
        leave_out_steal(&comparison->b);
    }
    comparison->slowdown_ns = comparison->b.duration_ns - comparison->a.duration_ns;
}

static bool is_slower(const struct comparison *comparison)
{
    double noise_ns = comparison->request.noise_ns;
    double least_share = isnan(noise_ns) ? LEAST_WITHOUT_REPEATS : LEAST_WITH_REPEATS;
    double jitter_ns = isnan(noise_ns) ? JITTER_WITHOUT_REPEATS : JITTER_WITH_REPEATS;
    double least_ns = least_share * comparison->a.duration_ns + jitter_ns;

    if (comparison->request.is_proven)
        return comparison->slowdown_ns >= LEAST_IF_PROVEN * comparison->a.duration_ns;
    return comparison->slowdown_ns >= fmax(least_ns, noise_ns);
}

static bool both_know(const struct comparison *comparison, enum stall stall)
{
    return comparison->a.stalls.is_known[stall] && comparison->b.stalls.is_known[stall];
}

/* More work under the same limit, or beside the same neighbour, waits longer too. That is the work's doing. */
static void split_work_from_stalls(struct comparison *comparison)
{
    const struct side *a = &comparison->a, *b = &comparison->b;
    double growth = fmax(b->cpu_ns / a->cpu_ns, 1);

    comparison->parts[CAUSE_MORE_WORK] = fmax(b->cpu_ns - a->cpu_ns, 0) / parallelism(a);
    for (enum stall stall = 0; stall < STALL_COUNT; stall++) {
        bool grows_with_work = stall == STALL_CPU_LIMIT || stall == STALL_CPU_CONTENTION;
        double before_ns = a->stalls.ns[stall], now_ns = b->stalls.ns[stall];
        double expected_ns = grows_with_work ? fmin(before_ns * growth, now_ns) : before_ns;

        if (!both_know(comparison, stall))
            continue;
        comparison->parts[stall_cause(stall)] = fmax(now_ns - expected_ns, 0);
        comparison->parts[CAUSE_MORE_WORK] += fmax(expected_ns - before_ns, 0);
    }
}

/* What is not explained is idle time. What is explained twice is shared out. */
static void fit_to_slowdown(struct comparison *comparison)
{
    double *parts = comparison->parts, stalled_ns = 0;

    for (enum stall stall = 0; stall < STALL_COUNT; stall++)
        stalled_ns += parts[stall_cause(stall)];

    double explained_ns = stalled_ns + parts[CAUSE_MORE_WORK];
    for (size_t cause = 0; explained_ns > comparison->slowdown_ns && cause < CAUSE_COUNT; cause++)
        parts[cause] *= comparison->slowdown_ns / explained_ns;
    parts[CAUSE_IDLE] = fmax(comparison->slowdown_ns - explained_ns, 0);
}

static void move_time(struct comparison *comparison, enum cause from, enum cause to, double most_ns)
{
    double moved_ns = fmin(comparison->parts[from], fmax(most_ns, 0));

    comparison->parts[from] -= moved_ns;
    comparison->parts[to] += moved_ns;
}

/* What seems idle on A's number of CPUs is not, if B's new work was serial, or its threads queued for fewer CPUs. */
static void credit_lost_parallelism(struct comparison *comparison)
{
    const struct side *a = &comparison->a, *b = &comparison->b;
    double more_cpu_ns = fmax(b->cpu_ns - a->cpu_ns, 0);
    double queued_ns =
        b->stalls.behind_own_threads_ns - a->stalls.behind_own_threads_ns * fmax(b->cpu_ns / a->cpu_ns, 1);

    if (both_know(comparison, STALL_CPU_CONTENTION) && parallelism(a) > SEVERAL_CPUS) {
        comparison->fewer_cpus_ns = fmin(comparison->parts[CAUSE_IDLE], fmax(queued_ns, 0));
        move_time(comparison, CAUSE_IDLE, CAUSE_CPU_LIMIT, queued_ns);
    }
    move_time(comparison, CAUSE_IDLE, CAUSE_MORE_WORK, more_cpu_ns - more_cpu_ns / parallelism(a));
}

/* Throttling comes in whole periods, and a short program may wait out one whose quota the set-up has used. */
static void credit_setups_throttling(struct comparison *comparison)
{
    double rise_ns = comparison->b.stalls.setup_throttled_ns - comparison->a.stalls.setup_throttled_ns;

    move_time(comparison, CAUSE_IDLE, CAUSE_CPU_LIMIT, rise_ns);
}

/* I/O and reclaim also cost time in the kernel. Without pressure files, the waits of thrashing look like idle time. */
static void credit_disk_work(struct comparison *comparison)
{
    const double *parts = comparison->parts;
    bool began_to_thrash = comparison->b.stalls.is_thrashing && !comparison->a.stalls.is_thrashing;
    enum cause cause = began_to_thrash || parts[CAUSE_MEMORY_LIMIT] > parts[CAUSE_IO] ? CAUSE_MEMORY_LIMIT : CAUSE_IO;
    double waited_ns = parts[cause];

    if (!began_to_thrash && waited_ns < LEAST_SHARE * comparison->slowdown_ns)
        return;
    if (!both_know(comparison, STALL_IO))
        move_time(comparison, CAUSE_IDLE, cause, INFINITY);
    move_time(comparison, CAUSE_MORE_WORK, cause,
              resource_rise(comparison, RESOURCE_CPU_SYSTEM) / parallelism(&comparison->a));
}

/* The kernel counts no time for these: a task sleeps at the memory limit, or before it tries to fork again. */
static void credit_refusals(struct comparison *comparison)
{
    const struct report *a = comparison->a.report, *b = comparison->b.report;

    if (b->limits.hung_at_memory_limit && !a->limits.hung_at_memory_limit)
        move_time(comparison, CAUSE_IDLE, CAUSE_MEMORY_LIMIT, INFINITY);
    if (resource_value(b, RESOURCE_PIDS_REFUSED) > 2 * resource_value(a, RESOURCE_PIDS_REFUSED))
        move_time(comparison, CAUSE_IDLE, CAUSE_PIDS_LIMIT, INFINITY);
}

/* The CPU time that more instructions do not account for is that of the same ones running worse. */
static void split_by_instructions(struct comparison *comparison)
{
    const struct number *instructions = report_find_count(comparison->b.report, "instructions");
    double more_cpu_ns = comparison->b.cpu_ns - comparison->a.cpu_ns;
    double accounted_ns = comparison->a.cpu_ns * (ratio_of(comparison, "instructions") - 1);

    if (!instructions || isnan(accounted_ns) || !(more_cpu_ns > 0))
        return;
    if (ends_with(instructions->name, ":u"))
        accounted_ns += fmax(resource_rise(comparison, RESOURCE_CPU_SYSTEM), 0);
    move_time(comparison, CAUSE_MORE_WORK, CAUSE_SLOWER_CPU,
              comparison->parts[CAUSE_MORE_WORK] * (1 - accounted_ns / more_cpu_ns));
}

static double percent_change(double ratio)
{
    return (ratio - 1) * 100;
}

static const char *describe_work(const struct comparison *comparison)
{
    double instructions = ratio_of(comparison, "instructions");

    if (instructions > 1)
        return arena_printf(comparison->arena,
                            "did more work, with %.0f%% more instructions. \"perf record\" shows where.",
                            percent_change(instructions));
    return arena_printf(
        comparison->arena,
        "used %s more CPU time. That is more work, or the same running worse; a hardware PMU tells which.",
        duration_format(comparison->arena, count_round(comparison->b.cpu_ns - comparison->a.cpu_ns)));
}

/* A kind of miss points to its profile if there are a fifth more of them for each instruction. */
static const char *profile_to_try(const struct comparison *comparison)
{
    double instructions = ratio_of(comparison, "instructions");
    double cache = ratio_of(comparison, "cache-misses") / instructions;
    double branch = ratio_of(comparison, "branch-misses") / instructions;

    if (cache >= 1.2 && !(branch > cache))
        return "cache";
    return branch >= 1.2 ? "branch" : "topdown";
}

/* An ordinary user's cycles leave out the kernel, and the clock does not. */
static double growth_of_cycles_time(const struct comparison *comparison)
{
    const struct number *cycles = report_find_count(comparison->b.report, "cycles");

    if (!cycles || !name_has_one_level(cycles->name))
        return comparison->b.cpu_ns / comparison->a.cpu_ns;

    enum resource time = strchr(strchr(cycles->name, ':'), 'u') ? RESOURCE_CPU_USER : RESOURCE_CPU_SYSTEM;
    return number_value(report_resource(comparison->b.report, time)) /
           number_value(report_resource(comparison->a.report, time));
}

static const char *describe_slower_cpu(const struct comparison *comparison)
{
    double cycles = ratio_of(comparison, "cycles");
    double ipc = ratio_of(comparison, "instructions") / cycles;
    double frequency = cycles / growth_of_cycles_time(comparison);

    if (frequency < ipc)
        return arena_printf(
            comparison->arena,
            "ran at a %.0f%% lower frequency. Look at the CPU's governor, and its power and heat limits.",
            -percent_change(frequency));
    return arena_printf(comparison->arena, "ran its instructions more slowly%s. Try --profile %s next.",
                        ipc < 1 ? arena_printf(comparison->arena, ", at %.0f%% lower IPC", -percent_change(ipc)) : "",
                        profile_to_try(comparison));
}

static const char *describe_idle(const struct comparison *comparison)
{
    bool knows_all = !isnan(comparison->b.cpu_ns - comparison->a.cpu_ns);

    for (enum stall stall = STALL_CPU_CONTENTION; stall < STALL_COUNT; stall++)
        knows_all &= both_know(comparison, stall);
    if (knows_all && parallelism(&comparison->a) > SEVERAL_CPUS)
        return "was idle, or fewer of its threads had work: they slept, or waited for a lock or the network. Look at "
               "what they wait for.";
    /* The kernel does not count a wait for the journal as I/O pressure. */
    if (knows_all && comparison->parts[CAUSE_IO] >= LEAST_SHARE * comparison->slowdown_ns)
        return "was idle: it slept, or waited for a lock, the network or a file system's journal. Look at what it "
               "waits for.";
    if (knows_all)
        return "was idle: it slept, or waited for a lock or the network. Look at what it waits for.";
    return "was idle, or held back by what was not measured on both sides, such as a neighbour or the disk. \"oci-perf "
           "show\" says what is missing.";
}

static const char *describe(const struct comparison *comparison, enum cause cause)
{
    const struct report *b = comparison->b.report;

    if (cause == CAUSE_MORE_WORK)
        return describe_work(comparison);
    if (cause == CAUSE_SLOWER_CPU)
        return describe_slower_cpu(comparison);
    if (cause == CAUSE_IDLE)
        return describe_idle(comparison);

    if (cause == CAUSE_CPU_LIMIT && comparison->fewer_cpus_ns > comparison->parts[cause] / 2)
        return arena_printf(comparison->arena,
                            "had %.1f CPUs where A had %.1f, and its threads queued for them. Look at --cpuset-cpus.",
                            parallelism(&comparison->b), parallelism(&comparison->a));

    const char *phrase = stall_phrase(comparison->arena, b, cause);
    return arena_printf(comparison->arena, "%s%s for longer. %s", cause == CAUSE_IO ? "" : "was ", phrase,
                        stall_remedy(b, cause));
}

static finding_list name_causes(const struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    finding_list findings = {0};

    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        double ns = comparison->parts[cause], share = ns / comparison->slowdown_ns;

        if (share >= LEAST_SHARE)
            *PUSH(arena, &findings) =
                (struct finding){cause,
                                 arena_printf(arena, "About %.0f%% of the slowdown (%s): %s %s", share * 100,
                                              duration_format(arena, count_round(ns)), comparison->request.letter,
                                              describe(comparison, cause)),
                                 ns};
    }
    SORT(findings, compare_findings);
    return findings;
}

static bool has_cause(finding_list findings, enum cause cause)
{
    each (finding, findings)
        if (finding->cause == cause)
            return true;
    return false;
}

/* Those that `causes` has with their time are left out. */
static finding_list find_new_failures(const struct comparison *comparison, finding_list causes)
{
    struct arena *arena = comparison->arena;
    finding_list before = findings_of(arena, comparison->a.report), now = findings_of(arena, comparison->b.report);
    finding_list failures = {0};

    each (finding, now) {
        bool is_hang = finding->cause == CAUSE_MEMORY_LIMIT && comparison->b.report->limits.hung_at_memory_limit;

        if ((finding->cause <= CAUSE_FAILED || is_hang) && !has_cause(before, finding->cause) &&
            !has_cause(causes, finding->cause))
            *PUSH(arena, &failures) = (struct finding){
                finding->cause, arena_printf(arena, "%s: %s", comparison->request.letter, finding->message), 0};
    }
    return failures;
}

struct slowdown slowdown_between(struct arena *arena, const struct report *a, const struct report *b,
                                 struct slowdown_request request)
{
    struct comparison comparison = {.arena = arena, .request = request};

    describe_sides(&comparison, a, b);
    /* The duration of a run that was seen only in part says nothing of its job. */
    bool are_whole = a->outcome == OUTCOME_COMPLETE && b->outcome == OUTCOME_COMPLETE;
    if (!are_whole || !is_slower(&comparison))
        return (struct slowdown){.findings = find_new_failures(&comparison, (finding_list){0})};
    split_work_from_stalls(&comparison);
    fit_to_slowdown(&comparison);
    credit_setups_throttling(&comparison);
    credit_lost_parallelism(&comparison);
    credit_disk_work(&comparison);
    credit_refusals(&comparison);
    split_by_instructions(&comparison);

    finding_list causes = name_causes(&comparison);
    struct slowdown slowdown = {.findings = find_new_failures(&comparison, causes), .ns = comparison.slowdown_ns};
    each (cause, causes)
        *PUSH(arena, &slowdown.findings) = *cause;
    slowdown.lacks_steal = comparison.slowdown_ns != (double)b->duration_ns - (double)a->duration_ns;
    return slowdown;
}
