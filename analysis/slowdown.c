#include "analysis/slowdown.h"

#include "analysis/culprit.h"
#include "analysis/evaluate.h"
#include "analysis/remedy.h"
#include "base/clock.h"

#include <ctype.h>
#include <math.h>

/* B counts as slower if it exceeds A's duration by these shares. They allow for drift, which repeats do not show. */
#define LEAST_IF_PROVEN 0.02
#define LEAST_WITH_REPEATS 0.10
#define LEAST_WITHOUT_REPEATS 0.15
/* These are added, since a short job may lose a time slice. */
#define JITTER_WITH_REPEATS MILLISECOND
#define JITTER_WITHOUT_REPEATS (7 * MILLISECOND)
/* A cause is named if it explains at least this share of the slowdown. */
#define LEAST_SHARE 0.10
#define SEVERAL_CPUS 1.25

struct timing {
    const struct report *report;
    struct stalls stalls;
    double duration_ns, cpu_ns; /* the second is NaN if it is not known */
};

struct breakdown {
    struct arena *arena;
    struct slowdown_request request;
    struct timing a, b;
    double slowdown_ns;
    double parts[CAUSE_COUNT];
    double fewer_cpus_ns;               /* of the part of CAUSE_CPU_LIMIT */
    double kernel_work_ns[CAUSE_COUNT]; /* of the parts of CAUSE_IO and CAUSE_MEMORY_LIMIT */
    struct culprit culprits[CAUSE_COUNT];
};

/* B's count as a multiple of A's; NaN unless both count the same thing. */
static double ratio_of(const struct breakdown *breakdown, const char *name)
{
    const struct number *a = report_find_count(breakdown->a.report, name),
                        *b = report_find_count(breakdown->b.report, name);

    return a && b && same(a->name, b->name) && a->count.value ? number_value(b) / number_value(a) : NAN;
}

static double resource_rise(const struct breakdown *breakdown, enum resource resource)
{
    return number_value(report_resource(breakdown->b.report, resource)) -
           number_value(report_resource(breakdown->a.report, resource));
}

/* How many CPUs A kept busy while nothing stalled it. */
static double parallelism(const struct timing *side)
{
    double free_ns = side->duration_ns;

    for (size_t stall = 0; stall < STALL_COUNT; stall++)
        free_ns -= side->stalls.ns[stall];
    return free_ns > 0 ? fmax(side->cpu_ns / free_ns, 1) : 1;
}

/* The CPU time is task-clock if `by_clock`, or else the cgroup's. Steal time is noise, and would pass for work. */
static struct timing timing_of(const struct report *report, bool by_clock)
{
    struct timing side = {report, stalls_of(report), (double)report->duration_ns,
                          number_value(report_resource(report, RESOURCE_CPU_USER)) +
                              number_value(report_resource(report, RESOURCE_CPU_SYSTEM))};

    if (by_clock) {
        side.cpu_ns = number_value(report_find_count(report, "task-clock"));
        side.duration_ns -= fmin(stolen_ns(report) / parallelism(&side), side.duration_ns);
        side.cpu_ns -= stolen_ns(report);
    }
    return side;
}

static bool is_slower(const struct breakdown *breakdown)
{
    double noise_ns = breakdown->request.noise_ns;
    double least_share = isnan(noise_ns) ? LEAST_WITHOUT_REPEATS : LEAST_WITH_REPEATS;
    double jitter_ns = isnan(noise_ns) ? JITTER_WITHOUT_REPEATS : JITTER_WITH_REPEATS;
    double least_ns = least_share * breakdown->a.duration_ns + jitter_ns;

    if (breakdown->request.is_proven)
        return breakdown->slowdown_ns >= LEAST_IF_PROVEN * breakdown->a.duration_ns;
    return breakdown->slowdown_ns >= fmax(least_ns, noise_ns);
}

static bool both_know(const struct breakdown *breakdown, enum stall stall)
{
    return breakdown->a.stalls.is_known[stall] && breakdown->b.stalls.is_known[stall];
}

/* More work also waits longer under the same limit or beside the same neighbour. That wait is charged to the work. */
static void split_work_from_stalls(struct breakdown *breakdown)
{
    const struct timing *a = &breakdown->a, *b = &breakdown->b;
    double growth = fmax(b->cpu_ns / a->cpu_ns, 1);

    breakdown->parts[CAUSE_MORE_WORK] = fmax(b->cpu_ns - a->cpu_ns, 0) / parallelism(a);
    for (enum stall stall = 0; stall < STALL_COUNT; stall++) {
        bool grows_with_work = stall == STALL_CPU_LIMIT || stall == STALL_CPU_CONTENTION;
        double before_ns = a->stalls.ns[stall], now_ns = b->stalls.ns[stall];
        double expected_ns = grows_with_work ? fmin(before_ns * growth, now_ns) : before_ns;

        if (!both_know(breakdown, stall))
            continue;
        breakdown->parts[stall_cause(stall)] = fmax(now_ns - expected_ns, 0);
        breakdown->parts[CAUSE_MORE_WORK] += fmax(expected_ns - before_ns, 0);
    }
}

/* Makes the parts add up to the slowdown: scales them down if they exceed it, and else calls the rest idle time. */
static void fit_to_slowdown(struct breakdown *breakdown)
{
    double *parts = breakdown->parts, stalled_ns = 0;

    for (enum stall stall = 0; stall < STALL_COUNT; stall++)
        stalled_ns += parts[stall_cause(stall)];

    double explained_ns = stalled_ns + parts[CAUSE_MORE_WORK];
    for (size_t cause = 0; explained_ns > breakdown->slowdown_ns && cause < CAUSE_COUNT; cause++)
        parts[cause] *= breakdown->slowdown_ns / explained_ns;
    parts[CAUSE_IDLE] = fmax(breakdown->slowdown_ns - explained_ns, 0);
}

static void move_time(struct breakdown *breakdown, enum cause from, enum cause to, double most_ns)
{
    double moved_ns = fmin(breakdown->parts[from], fmax(most_ns, 0));

    breakdown->parts[from] -= moved_ns;
    breakdown->parts[to] += moved_ns;
}

/* Reassigns time that only seems idle: B's extra work may be serial, or its threads may queue for fewer CPUs. */
static void credit_lost_parallelism(struct breakdown *breakdown)
{
    const struct timing *a = &breakdown->a, *b = &breakdown->b;
    double more_cpu_ns = fmax(b->cpu_ns - a->cpu_ns, 0);
    double queued_ns =
        b->stalls.behind_own_threads_ns - a->stalls.behind_own_threads_ns * fmax(b->cpu_ns / a->cpu_ns, 1);

    if (both_know(breakdown, STALL_CPU_CONTENTION) && parallelism(a) > SEVERAL_CPUS) {
        breakdown->fewer_cpus_ns = fmin(breakdown->parts[CAUSE_IDLE], fmax(queued_ns, 0));
        move_time(breakdown, CAUSE_IDLE, CAUSE_CPU_LIMIT, queued_ns);
    }
    move_time(breakdown, CAUSE_IDLE, CAUSE_MORE_WORK, more_cpu_ns - more_cpu_ns / parallelism(a));
}

/* I/O and reclaim also cost time in the kernel. Without pressure files, the waits of thrashing look like idle time. */
static void credit_disk_work(struct breakdown *breakdown)
{
    const double *parts = breakdown->parts;
    bool began_to_thrash = breakdown->b.stalls.is_thrashing && !breakdown->a.stalls.is_thrashing;
    enum cause cause = began_to_thrash || parts[CAUSE_MEMORY_LIMIT] > parts[CAUSE_IO] ? CAUSE_MEMORY_LIMIT : CAUSE_IO;
    double waited_ns = parts[cause];

    if (!began_to_thrash && waited_ns < LEAST_SHARE * breakdown->slowdown_ns)
        return;
    if (!both_know(breakdown, STALL_IO))
        move_time(breakdown, CAUSE_IDLE, cause, INFINITY);
    waited_ns = parts[cause];
    move_time(breakdown, CAUSE_MORE_WORK, cause,
              resource_rise(breakdown, RESOURCE_CPU_SYSTEM) / parallelism(&breakdown->a));
    breakdown->kernel_work_ns[cause] = parts[cause] - waited_ns;
}

/* The kernel counts no time for these: a task sleeps at the memory limit, or before it tries to fork again. */
static void credit_refusals(struct breakdown *breakdown)
{
    const struct report *a = breakdown->a.report, *b = breakdown->b.report;

    if (b->limits.hung_at_memory_limit && !a->limits.hung_at_memory_limit)
        move_time(breakdown, CAUSE_IDLE, CAUSE_MEMORY_LIMIT, INFINITY);
    if (resource_value(b, RESOURCE_PIDS_REFUSED) > 2 * resource_value(a, RESOURCE_PIDS_REFUSED))
        move_time(breakdown, CAUSE_IDLE, CAUSE_PIDS_LIMIT, INFINITY);
}

/* While B sleeps for longer, its background threads use more CPU time, for which nothing waits. */
static void credit_sleeps(struct breakdown *breakdown)
{
    double unexplained_ns = extra_sleep_ns(&breakdown->request.stacks) - breakdown->parts[CAUSE_IDLE];

    if (unexplained_ns >= LEAST_SHARE * breakdown->slowdown_ns)
        move_time(breakdown, CAUSE_MORE_WORK, CAUSE_IDLE, unexplained_ns);
}

/* Extra CPU time that extra instructions do not explain is charged to a slower CPU. */
static void split_by_instructions(struct breakdown *breakdown)
{
    const struct number *instructions = report_find_count(breakdown->b.report, "instructions");
    double more_cpu_ns = breakdown->b.cpu_ns - breakdown->a.cpu_ns;
    double accounted_ns = breakdown->a.cpu_ns * (ratio_of(breakdown, "instructions") - 1);

    if (!instructions || isnan(accounted_ns) || !(more_cpu_ns > 0))
        return;
    if (ends_with(instructions->name, ":u"))
        accounted_ns += fmax(resource_rise(breakdown, RESOURCE_CPU_SYSTEM), 0);
    move_time(breakdown, CAUSE_MORE_WORK, CAUSE_SLOWER_CPU,
              breakdown->parts[CAUSE_MORE_WORK] * (1 - accounted_ns / more_cpu_ns));
}

static const char *describe_work(const struct breakdown *breakdown)
{
    double instructions = ratio_of(breakdown, "instructions");
    const char *more = duration_format(breakdown->arena, count_round(breakdown->b.cpu_ns - breakdown->a.cpu_ns));
    bool has_stacks = breakdown->request.stacks.a.runs && breakdown->request.stacks.b.runs;

    if (instructions > 1)
        return arena_printf(breakdown->arena, "did more work, with %.0f%% more instructions.%s",
                            (instructions - 1) * 100, has_stacks ? "" : " Runs with --stacks show where.");
    if (breakdown->culprits[CAUSE_MORE_WORK].phrase)
        return arena_printf(breakdown->arena, "used %s more CPU time.", more);
    return arena_printf(breakdown->arena,
                        "used %s more CPU time. Either it did more work, or the CPU ran the same work more slowly; "
                        "counting instructions, which needs a hardware PMU, tells which.",
                        more);
}

/* A kind of miss points to its profile if there are a fifth more of them for each instruction. */
static const char *profile_to_try(const struct breakdown *breakdown)
{
    double instructions = ratio_of(breakdown, "instructions");
    double cache = ratio_of(breakdown, "cache-misses") / instructions;
    double branch = ratio_of(breakdown, "branch-misses") / instructions;

    if (cache >= 1.2 && !(branch > cache))
        return "cache";
    return branch >= 1.2 ? "branch" : "topdown";
}

/* An ordinary user's cycles leave out the kernel, and the clock does not. */
static double growth_of_cycles_time(const struct breakdown *breakdown)
{
    const struct number *cycles = report_find_count(breakdown->b.report, "cycles");

    if (!cycles || !name_has_one_level(cycles->name))
        return breakdown->b.cpu_ns / breakdown->a.cpu_ns;

    enum resource time = strchr(strchr(cycles->name, ':'), 'u') ? RESOURCE_CPU_USER : RESOURCE_CPU_SYSTEM;
    return number_value(report_resource(breakdown->b.report, time)) /
           number_value(report_resource(breakdown->a.report, time));
}

static const char *describe_slower_cpu(const struct breakdown *breakdown)
{
    double cycles = ratio_of(breakdown, "cycles");
    double ipc = ratio_of(breakdown, "instructions") / cycles;
    double frequency = cycles / growth_of_cycles_time(breakdown);

    if (frequency < ipc)
        return arena_printf(
            breakdown->arena,
            "ran at a %.0f%% lower frequency. Look at the CPU's governor, and its power and heat limits.",
            (1 - frequency) * 100);
    return arena_printf(breakdown->arena, "ran its instructions more slowly%s. Try --profile %s next.",
                        ipc < 1 ? arena_printf(breakdown->arena, ", at %.0f%% lower IPC", (1 - ipc) * 100) : "",
                        profile_to_try(breakdown));
}

static const char *describe_idle(const struct breakdown *breakdown)
{
    bool knows_all = !isnan(breakdown->b.cpu_ns - breakdown->a.cpu_ns);

    if (breakdown->culprits[CAUSE_IDLE].phrase)
        return parallelism(&breakdown->a) > SEVERAL_CPUS ? "was idle, or kept fewer threads busy." : "was idle.";
    for (enum stall stall = STALL_CPU_CONTENTION; stall < STALL_COUNT; stall++)
        knows_all &= both_know(breakdown, stall);
    if (knows_all && parallelism(&breakdown->a) > SEVERAL_CPUS)
        return "was idle, or kept fewer threads busy. Look for a sleep, or a wait for a lock "
               "or the network, in the program.";
    /* The kernel does not count a wait for the journal as I/O pressure. */
    if (knows_all && breakdown->parts[CAUSE_IO] >= LEAST_SHARE * breakdown->slowdown_ns)
        return "was idle. Look for a sleep, or a wait for a lock, the network or a file system's journal, in the "
               "program.";
    if (knows_all)
        return "was idle. Look for a sleep, or a wait for a lock or the network, in the program.";
    return "was idle, or held back by what was not measured on both sides, such as a neighbour or the disk. \"oci-perf "
           "show\" says what is missing.";
}

static bool is_for_fewer_cpus(const struct breakdown *breakdown, enum cause cause)
{
    return cause == CAUSE_CPU_LIMIT && breakdown->fewer_cpus_ns > breakdown->parts[cause] / 2;
}

static struct remedy remedy_of(const struct breakdown *breakdown, enum cause cause)
{
    if (cause_has_culprit(cause) || is_for_fewer_cpus(breakdown, cause))
        return (struct remedy){0};
    return remedy_for(breakdown->arena, breakdown->b.report, cause).remedy;
}

static const char *describe(const struct breakdown *breakdown, enum cause cause)
{
    const struct report *b = breakdown->b.report;

    if (cause == CAUSE_MORE_WORK)
        return describe_work(breakdown);
    if (cause == CAUSE_SLOWER_CPU)
        return describe_slower_cpu(breakdown);
    if (cause == CAUSE_IDLE)
        return describe_idle(breakdown);

    if (is_for_fewer_cpus(breakdown, cause))
        return arena_printf(breakdown->arena,
                            "had %.1f CPUs where A had %.1f, and its threads queued for them. Look at --cpuset-cpus.",
                            parallelism(&breakdown->b), parallelism(&breakdown->a));

    const char *phrase = stall_phrase(breakdown->arena, b, cause);
    const char *work =
        breakdown->kernel_work_ns[cause] < LEAST_SHARE * breakdown->parts[cause]
            ? ""
            : arena_printf(breakdown->arena, " Of that time, %s is the kernel's work on a CPU.",
                           duration_format(breakdown->arena, count_round(breakdown->kernel_work_ns[cause])));
    return arena_printf(breakdown->arena, "%s%s for longer.%s %s", cause == CAUSE_IO ? "" : "was ", phrase, work,
                        remedy_for(breakdown->arena, b, cause).sentence);
}

bool cause_has_culprit(enum cause cause)
{
    return cause == CAUSE_MORE_WORK || cause == CAUSE_SLOWER_CPU || cause == CAUSE_IDLE;
}

static void find_culprits(struct breakdown *breakdown)
{
    struct culprit_request *stacks = &breakdown->request.stacks;

    stacks->a.cpu_ns = breakdown->a.cpu_ns;
    stacks->b.cpu_ns = breakdown->b.cpu_ns;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (!cause_has_culprit(cause) || breakdown->parts[cause] < LEAST_SHARE * breakdown->slowdown_ns)
            continue;
        breakdown->culprits[cause] = cause == CAUSE_IDLE
                                         ? culprit_of_idle_time(breakdown->arena, stacks, breakdown->parts[cause])
                                         : culprit_of_cpu_time(breakdown->arena, stacks, cause == CAUSE_SLOWER_CPU);
    }
}

/* The sentences about a cause's culprit, each after a space. `whole` names the time of which the cause has `share`. */
static const char *culprit_sentences(const struct breakdown *breakdown, enum cause cause, double share,
                                     const char *whole)
{
    const struct culprit *culprit = &breakdown->culprits[cause];
    struct text text = {.arena = breakdown->arena};

    if (culprit->phrase)
        text_printf(&text, " %.0f%% of %s is %s%s%s.", 100 * share * culprit->share, whole,
                    cause == CAUSE_IDLE ? "" : "CPU time ", culprit->phrase,
                    cause == CAUSE_SLOWER_CPU ? ", which ran its instructions more slowly" : "");
    if (culprit->remark)
        text_printf(&text, " %c%s.", toupper((unsigned char)*culprit->remark), culprit->remark + 1);
    return text_string(&text);
}

static finding_list name_causes(const struct breakdown *breakdown)
{
    struct arena *arena = breakdown->arena;
    finding_list findings = {0};

    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        double ns = breakdown->parts[cause], share = ns / breakdown->slowdown_ns;

        if (share >= LEAST_SHARE)
            *PUSH(arena, &findings) = (struct finding){
                cause,
                arena_printf(arena, "About %.0f%% of the slowdown (%s): %s %s%s", share * 100,
                             duration_format(arena, count_round(ns)), breakdown->request.letter,
                             describe(breakdown, cause), culprit_sentences(breakdown, cause, 1, "that")),
                ns, .remedy = remedy_of(breakdown, cause)};
    }
    SORT(findings, compare_findings);
    return findings;
}

static void tell_culprits(const struct breakdown *breakdown, struct slowdown *slowdown)
{
    struct text text = {.arena = breakdown->arena};

    each (finding, slowdown->findings) {
        if (!breakdown->culprits[finding->cause].phrase)
            break;
        text_add(&text, culprit_sentences(breakdown, finding->cause, finding->ns / slowdown->ns, "the extra time"));
        slowdown->culprit_count++;
    }
    slowdown->culprits = text.length ? text.bytes + 1 : NULL;
}

/* The failures that B has and A has not, except those that `causes` already lists. */
static finding_list find_new_failures(const struct breakdown *breakdown, finding_list causes)
{
    struct arena *arena = breakdown->arena;
    finding_list before = findings_of_whole(arena, breakdown->a.report),
                 now = findings_of_whole(arena, breakdown->b.report);
    finding_list failures = {0};

    each (finding, now) {
        bool is_hang = finding->cause == CAUSE_MEMORY_LIMIT && breakdown->b.report->limits.hung_at_memory_limit;

        if ((finding->cause <= CAUSE_FAILED || is_hang) && !findings_find(before, finding->cause) &&
            !findings_find(causes, finding->cause))
            *PUSH(arena, &failures) = (struct finding){
                finding->cause, arena_printf(arena, "%s: %s", breakdown->request.letter, finding->message),
                .remedy = finding->remedy};
    }
    return failures;
}

struct slowdown slowdown_between(struct arena *arena, const struct report *a, const struct report *b,
                                 struct slowdown_request request)
{
    bool by_clock = report_find_count(a, "task-clock") && report_find_count(b, "task-clock");
    struct breakdown breakdown = {arena, request, timing_of(a, by_clock), .b = timing_of(b, by_clock)};

    breakdown.slowdown_ns = breakdown.b.duration_ns - breakdown.a.duration_ns;
    /* The duration of a run that was seen only in part says nothing of its job. */
    bool are_whole = a->outcome == OUTCOME_COMPLETE && b->outcome == OUTCOME_COMPLETE;
    if (!are_whole || !is_slower(&breakdown))
        return (struct slowdown){.findings = find_new_failures(&breakdown, (finding_list){0})};
    split_work_from_stalls(&breakdown);
    fit_to_slowdown(&breakdown);
    /* Throttling comes in whole periods, and a short program may wait out one whose quota the set-up has used. */
    move_time(&breakdown, CAUSE_IDLE, CAUSE_CPU_LIMIT,
              breakdown.b.stalls.setup_throttled_ns - breakdown.a.stalls.setup_throttled_ns);
    credit_lost_parallelism(&breakdown);
    credit_disk_work(&breakdown);
    credit_refusals(&breakdown);
    credit_sleeps(&breakdown);
    split_by_instructions(&breakdown);
    find_culprits(&breakdown);

    finding_list causes = name_causes(&breakdown);
    struct slowdown slowdown = {.findings = find_new_failures(&breakdown, causes), .ns = breakdown.slowdown_ns};
    each (cause, causes)
        *PUSH(arena, &slowdown.findings) = *cause;
    if (causes.count == slowdown.findings.count)
        tell_culprits(&breakdown, &slowdown);
    slowdown.lacks_steal = breakdown.slowdown_ns != (double)b->duration_ns - (double)a->duration_ns;
    return slowdown;
}

struct slowdown slowdown_between_windows(struct arena *arena, const struct report *a, const struct report *b,
                                         const char *letter)
{
    const struct breakdown breakdown = {arena, {.letter = letter}, timing_of(a, false), .b = timing_of(b, false)};
    double length_ns = fmax((double)b->duration_ns, 1);
    finding_list causes = {0};

    for (enum stall stall = 0; stall < STALL_COUNT; stall++) {
        double before_ns = breakdown.a.stalls.ns[stall], now_ns = breakdown.b.stalls.ns[stall];
        enum cause cause = stall_cause(stall);

        if (!both_know(&breakdown, stall) || now_ns - before_ns < LEAST_SHARE * length_ns)
            continue;

        const struct advised_remedy advised = remedy_for(arena, b, cause);
        *PUSH(arena, &causes) =
            (struct finding){cause,
                             arena_printf(arena, "%s %s%s for %.0f%% of its time, against %.0f%% in A. %s", letter,
                                          cause == CAUSE_IO ? "" : "was ", stall_phrase(arena, b, cause),
                                          100 * now_ns / length_ns, 100 * before_ns / length_ns, advised.sentence),
                             now_ns - before_ns, .remedy = advised.remedy};
    }
    SORT(causes, compare_findings);

    struct slowdown slowdown = {.findings = find_new_failures(&breakdown, causes)};
    each (cause, causes)
        *PUSH(arena, &slowdown.findings) = *cause;
    return slowdown;
}
