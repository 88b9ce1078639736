#include "analysis/findings.h"

#include "analysis/remedy.h"
#include "analysis/without_setup.h"
#include "base/clock.h"
#include "base/units.h"
#include "model/attribution.h"
#include "model/ending.h"

#include <ctype.h>
#include <signal.h>

/* A stall must also be longer than the stalls of a normal start. */
#define SHORTEST_STALL (50 * MILLISECOND)

enum { REFAULTS_A_SECOND = 10000, LONGEST_LABEL = 74 };

enum cause stall_cause(enum stall stall)
{
    static const enum cause causes[STALL_COUNT] = {CAUSE_CPU_LIMIT, CAUSE_CPU_CONTENTION, CAUSE_MEMORY_LIMIT, CAUSE_IO};

    return causes[stall];
}

static const char *cpu_limit_phrase(struct arena *arena, const struct report *report)
{
    const struct limits *limits = &report->limits;
    bool is_parents = is_parents_cpu_limit(report);
    double cpus = is_parents && !limits->cpus_inherited ? limits->parent_cpus : limits->cpus;

    if (limits->inner_cpus > 0)
        return arena_printf(arena, "held back by a CPU limit of %.3g on a cgroup inside it", limits->inner_cpus);
    if (!(cpus > 0) || limits->have_changed)
        return is_parents ? "held back by its parent's CPU limit" : "held back by a CPU limit";
    return arena_printf(arena, "held back by %s CPU limit of %.3g", is_parents ? "its parent's" : "its", cpus);
}

/* Names a limit of `kind`. `size` is NULL if the limit's value is not known. */
static const char *limit_name(struct arena *arena, const char *kind, enum limit_holder holder, const char *size)
{
    if (holder == HOLDER_NONE)
        return arena_printf(arena, "a %s limit", kind);
    if (holder == HOLDER_INNER)
        return arena_printf(arena, "a %s limit of %s on a cgroup inside it", kind, size);
    return arena_printf(arena, "%s %s limit%s%s", holder == HOLDER_PARENT ? "its parent's" : "its", kind,
                        size ? " of " : "", size ?: "");
}

static const char *memory_limit_name(struct arena *arena, const struct report *report)
{
    const struct limits *limits = &report->limits;
    enum limit_holder holder = reached_memory_limit(report);
    const char *size =
        bytes_format(arena, (double)(holder == HOLDER_INNER ? limits->inner_memory_bytes : limits->memory_bytes));

    return limit_name(arena, "memory", holder, holder == HOLDER_PARENT && !limits->memory_inherited ? NULL : size);
}

static const char *memory_phrase(struct arena *arena, const struct report *report)
{
    if (!reached_memory_limit(report))
        return "short of memory";
    return arena_printf(arena, "held back by %s", memory_limit_name(arena, report));
}

static const char *pids_limit_name(struct arena *arena, const struct report *report)
{
    enum limit_holder holder = reached_pids_limit(report);
    uint64_t pids = holder == HOLDER_INNER ? report->limits.inner_pids : report->limits.pids;

    return limit_name(arena, "pids", holder, number_grouped(arena, pids));
}

/* Names the neighbour that caused the longest wait, if the report has attribution. */
static const char *contention_phrase(struct arena *arena, const struct report *report)
{
    const struct table *waits = tables_find(report->tables, waits_table.name);
    const struct table ranked = waits ? table_ranked(arena, waits) : (struct table){0};

    each (wait, ranked.rows) {
        if (same(wait->cells[WAIT_BEHIND], BEHIND_HOST))
            return "kept off the CPU, above all by the host's processes,";
        if (wait_is_behind_others(wait))
            return arena_printf(arena, "kept off the CPU, above all by %.*s,", LONGEST_LABEL,
                                table_label(arena, waits, wait));
    }
    return "kept off the CPU by other processes";
}

const char *stall_phrase(struct arena *arena, const struct report *report, enum cause cause)
{
    if (cause == CAUSE_CPU_LIMIT)
        return cpu_limit_phrase(arena, report);
    if (cause == CAUSE_CPU_CONTENTION)
        return contention_phrase(arena, report);
    if (cause == CAUSE_PIDS_LIMIT)
        return arena_printf(arena, "held back by %s", pids_limit_name(arena, report));
    return cause == CAUSE_MEMORY_LIMIT ? memory_phrase(arena, report) : "waited for the disk";
}

static const char *capitalized(struct arena *arena, const char *phrase)
{
    return arena_printf(arena, "%c%s", toupper(*phrase), phrase + 1);
}

static const char *oom_phrase(struct arena *arena, const struct report *report)
{
    uint64_t kills = resource_value(report, RESOURCE_OOM_KILLS);
    const char *where = "";

    if (reached_memory_limit(report))
        where = arena_printf(arena, " at %s", memory_limit_name(arena, report));
    return arena_printf(arena, "ran out of memory%s: the kernel killed %s process%s", where,
                        number_grouped(arena, kills), kills == 1 ? "" : "es");
}

const char *refusal_phrase(struct arena *arena, const struct report *report, enum cause cause)
{
    const struct number *refused = report_resource(report, RESOURCE_PIDS_REFUSED);

    if (cause == CAUSE_OOM_KILL)
        return oom_phrase(arena, report);
    return arena_printf(arena, "reached %s: the kernel refused %s new %s%s", pids_limit_name(arena, report),
                        number_grouped(arena, refused->count.value),
                        refused->count.value == 1 ? "process or thread" : "processes or threads",
                        refused->status == STATUS_SCALED && !report->runs && !report->is_window
                            ? ", to it or to others under that limit"
                            : "");
}

/* `phrase` begins with a small letter, and has no full stop. */
static struct finding finding_with_remedy(struct arena *arena, const struct report *report, enum cause cause,
                                          const char *phrase, double ns)
{
    const struct advised_remedy advised = remedy_for(arena, report, cause);

    return (struct finding){cause, arena_printf(arena, "%s. %s", capitalized(arena, phrase), advised.sentence), ns,
                            advised.remedy, TENSE_NONE};
}

static struct finding hang_finding(struct arena *arena, const struct report *report)
{
    struct finding hang =
        finding_with_remedy(arena, report, CAUSE_MEMORY_LIMIT,
                            arena_printf(arena, "hung at %s: with the OOM killer disabled, its tasks waited for memory",
                                         memory_limit_name(arena, report)),
                            0);

    hang.message =
        arena_printf(arena, "%s Without --oom-kill-disable, the kernel would have killed one.", hang.message);
    return hang;
}

static const char *failure_message(struct arena *arena, const struct report *report)
{
    const struct exit_state *exit = &report->exit;
    const char *remedy = "See its logs: the numbers may cover only a part of its job.";
    unsigned code = exit_is_nonzero(*exit) ? exit->number : report->exit_status;

    if (report->sum.failed && report->runs == 1)
        return "The one run failed or was killed. \"oci-perf ls\" shows it.";
    if (report->sum.failed)
        return arena_printf(arena, "%zu of the %zu runs failed or were killed. \"oci-perf ls\" shows which.",
                            report->sum.failed, report->runs);
    if (report_has_failed_command(report))
        return arena_printf(
            arena,
            "The command that \"stat\" ran failed with exit code %u, so the numbers may cover only a part of its job.",
            code);
    if (report->never_started)
        return "Never started: the runtime could not execute its program. Check that the image has the command, and "
               "the interpreter or loader that it names.";
    if (exit->how == EXIT_BY_SIGNAL)
        return arena_printf(arena, "Killed by signal %u (%s). %s", exit->number, strsignal((int)exit->number), remedy);

    unsigned signal = exit_signal((struct exit_state){EXIT_BY_CODE, .number = code});
    if (signal)
        return arena_printf(arena, "Failed with exit code %u, which may stand for signal %u (%s). %s", code, signal,
                            strsignal((int)signal), remedy);
    return arena_printf(arena, "Failed with exit code %u. %s", code, remedy);
}

static void add_failures(struct arena *arena, const struct report *report, finding_list *findings)
{
    bool was_oom_killed = resource_value(report, RESOURCE_OOM_KILLS);
    unsigned code = report->exit.number ?: report->exit_status;
    bool got_sigkill =
        report->exit.how == EXIT_BY_SIGNAL ? report->exit.number == SIGKILL : code == SHELL_SIGNAL_BASE + SIGKILL;

    if (was_oom_killed)
        *PUSH(arena, findings) = finding_with_remedy(arena, report, CAUSE_OOM_KILL, oom_phrase(arena, report), 0);
    if (resource_value(report, RESOURCE_PIDS_REFUSED))
        *PUSH(arena, findings) =
            finding_with_remedy(arena, report, CAUSE_PIDS_LIMIT, refusal_phrase(arena, report, CAUSE_PIDS_LIMIT), 0);
    if (report->limits.hung_at_memory_limit)
        *PUSH(arena, findings) = hang_finding(arena, report);
    if (report_has_failed(report) && !(was_oom_killed && got_sigkill))
        *PUSH(arena, findings) = (struct finding){CAUSE_FAILED, .message = failure_message(arena, report)};
}

/* Without `ns`, the stall is that of refaults. */
static const char *whole_stall_phrase(struct arena *arena, const struct report *report, enum cause cause, double ns)
{
    const char *phrase = stall_phrase(arena, report, cause);

    if (!(ns > 0))
        return arena_printf(arena, "%s: %s pages were evicted and needed again", phrase,
                            number_grouped(arena, resource_value(report, RESOURCE_MEMORY_REFAULTS)));
    return arena_printf(arena, "%s for %s (%.0f%% of %s)", phrase, duration_format(arena, count_round(ns)),
                        ns / stalls_base_ns(report) * 100,
                        report->sum.duration_ns ? "the runs' time"
                        : report->is_window     ? "the window"
                                                : "the run");
}

int compare_findings(const void *a, const void *b)
{
    return ORDER(((const struct finding *)b)->ns, ((const struct finding *)a)->ns);
}

finding_list findings_of_whole(struct arena *arena, const struct report *whole)
{
    const struct report own = report_without_setup(arena, whole), *report = &own;
    struct stalls stalls = stalls_of(report);
    double least_ns = MAX(LEAST_STALL_SHARE * stalls_base_ns(report), (double)SHORTEST_STALL);
    /* Reclaim may cost CPU time but little waiting, and without pressure files its wait is not measured at all. */
    uint64_t refaults = resource_value(report, RESOURCE_MEMORY_REFAULTS);
    bool refaults_matter =
        stalls.is_thrashing && (double)refaults > REFAULTS_A_SECOND * stalls_base_ns(report) / SECOND;
    finding_list findings = {0}, slow = {0};

    add_failures(arena, report, &findings);
    for (enum stall stall = 0; stall < STALL_COUNT; stall++) {
        enum cause cause = stall_cause(stall);
        double ns = stalls.ns[stall] >= least_ns ? stalls.ns[stall] : 0;

        if (stall == STALL_MEMORY && report->limits.hung_at_memory_limit)
            continue;
        if (ns > 0 || (stall == STALL_MEMORY && refaults_matter))
            *PUSH(arena, &slow) =
                finding_with_remedy(arena, report, cause, whole_stall_phrase(arena, report, cause, ns), ns);
    }
    SORT(slow, compare_findings);
    each (finding, slow)
        *PUSH(arena, &findings) = *finding;
    return findings;
}

/* A stall that is over needs no remedy. A kill or a hang may come again. */
static struct finding told_as_past(struct arena *arena, const struct report *report, struct finding finding)
{
    bool is_hang = finding.cause == CAUSE_MEMORY_LIMIT && report->limits.hung_at_memory_limit;

    if (finding.cause == CAUSE_FAILED)
        return finding;
    finding.tense = TENSE_PAST;
    if (cause_is_stall(finding.cause) && !is_hang) {
        finding.message =
            arena_printf(arena, "Earlier: %s.", whole_stall_phrase(arena, report, finding.cause, finding.ns));
        finding.remedy = (struct remedy){0};
    } else {
        finding.message = arena_printf(arena, "Earlier: %c%s", tolower(*finding.message), finding.message + 1);
    }
    return finding;
}

static const char *present_message(struct arena *arena, const struct incident *now)
{
    if (!now->container)
        return now->message;
    if (!now->others)
        return arena_printf(arena, "%s (%s)", now->message, now->container);
    return arena_printf(arena, "%s (%s, the worst of %s containers)", now->message, now->container,
                        number_grouped(arena, now->others + 1));
}

finding_list findings_of(struct arena *arena, const struct report *whole)
{
    const finding_list all = findings_of_whole(arena, whole);
    finding_list findings = {0};

    if (!whole->incidents.knows_now || (!all.count && !whole->incidents.now.count))
        return all;

    const struct report report = report_without_setup(arena, whole);
    const struct stalls stalls = stalls_of(&report);
    each (now, whole->incidents.now)
        *PUSH(arena, &findings) = (struct finding){
            now->cause, present_message(arena, now),
            cause_is_stall(now->cause) ? stalls.ns[now->cause - CAUSE_CPU_LIMIT] : 0, now->remedy, TENSE_NOW};
    each (finding, all)
        if (!incidents_find(whole->incidents.now, finding->cause))
            *PUSH(arena, &findings) = told_as_past(arena, &report, *finding);
    return findings;
}

const struct finding *findings_find(finding_list findings, enum cause cause)
{
    each (finding, findings)
        if (finding->cause == cause)
            return finding;
    return NULL;
}

void findings_put(struct json_writer *writer, finding_list findings)
{
    put_array(writer, "findings");
    each (finding, findings) {
        put_object(writer, NULL);
        put_string(writer, "cause", cause_name(finding->cause));
        put_string(writer, "message", finding->message);
        if (finding->ns > 0)
            put_u64(writer, "time_ns", count_round(finding->ns));
        remedy_put(writer, &finding->remedy);
        if (finding->tense)
            put_bool(writer, "now", finding->tense == TENSE_NOW);
        end_object(writer);
    }
    end_array(writer);
}
