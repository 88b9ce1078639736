#include "analysis/findings.h"

#include "analysis/without_setup.h"
#include "base/clock.h"
#include "base/units.h"
#include "model/attribution.h"
#include "model/ending.h"

#include <ctype.h>
#include <signal.h>

/* A stall is reported if it takes this share of the run, and is longer than the stalls of a normal start. */
#define LEAST_SHARE 0.10
#define SHORTEST_STALL (50 * MILLISECOND)

#define RAISE_PARENTS_LIMIT "Raise the limit of its pod or parent cgroup."
#define LIMITS_HAVE_CHANGED "Its limits changed during the run, so this may have been under an earlier one."
#define RAISE_INNER_LIMIT "Raise it where the container sets it, such as in a systemd unit."

enum { REFAULTS_A_SECOND = 10000, LONGEST_LABEL = 74 };

const char *cause_name(enum cause cause)
{
    static const char *const names[CAUSE_COUNT] = {"oom_kill",       "pids_limit",   "failed", "cpu_limit",
                                                   "cpu_contention", "memory_limit", "io",     "more_work",
                                                   "slower_cpu",     "idle"};

    return names[cause];
}

enum cause stall_cause(enum stall stall)
{
    static const enum cause causes[STALL_COUNT] = {CAUSE_CPU_LIMIT, CAUSE_CPU_CONTENTION, CAUSE_MEMORY_LIMIT, CAUSE_IO};

    return causes[stall];
}

static bool is_in_kubernetes(const struct report *report)
{
    return container_is_in_kubernetes(&report->container, report->cgroup);
}

/* A pod with one container has that container's limit too, and the kernel may charge throttling to either cgroup. */
static bool is_parents_limit(const struct report *report)
{
    const struct limits *limits = &report->limits;

    if (is_in_kubernetes(report) && !limits->cpus_inherited && limits->parent_cpus == limits->cpus)
        return false;
    return limits_parent_throttles(limits);
}

static const char *cpu_limit_phrase(struct arena *arena, const struct report *report)
{
    const struct limits *limits = &report->limits;
    bool is_parents = is_parents_limit(report);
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

/* The kernel does not tell whose limit refused a fork. The container's own did not, if it never had that many tasks. */
static enum limit_holder reached_pids_limit(const struct report *report)
{
    const struct limits *limits = &report->limits;
    const struct number *peak = report_resource(report, RESOURCE_PIDS_PEAK);
    bool stayed_below = status_has_value(peak->status) && peak->count.value < limits->pids;

    if (limits->inner_pids && (stayed_below || !limits->pids || !status_has_value(peak->status)))
        return HOLDER_INNER;
    if (!limits->pids || (stayed_below && !limits->pids_inherited))
        return HOLDER_NONE;
    return limits->pids_inherited ? HOLDER_PARENT : HOLDER_SELF;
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

static const char *cpu_limit_remedy(const struct report *report)
{
    if (report->limits.inner_cpus > 0)
        return RAISE_INNER_LIMIT;
    if (is_parents_limit(report))
        return RAISE_PARENTS_LIMIT;
    if (report->sum.duration_ns)
        return "\"oci-perf show\" names the limit of each run.";
    if (report->limits.are_known && !(report->limits.cpus > 0))
        return "It was set or lifted during the run, on the container or on a cgroup above it.";
    return is_in_kubernetes(report) ? "Raise resources.limits.cpu." : "Raise --cpus.";
}

static const char *contention_remedy(const struct report *report)
{
    if (is_in_kubernetes(report))
        return "Raise resources.requests.cpu.";
    if (tables_find(report->tables, waits_table.name))
        return "Raise --cpu-shares, or keep them apart with --cpuset-cpus.";
    return "Raise --cpu-shares, or keep them apart with --cpuset-cpus; --attribution names them.";
}

static const char *memory_remedy(const struct report *report)
{
    enum limit_holder holder = reached_memory_limit(report);

    if (holder == HOLDER_NONE)
        return report->limits.have_changed ? LIMITS_HAVE_CHANGED
                                           : "Look for a limit such as memory.high, or free memory on the machine.";
    if (holder != HOLDER_SELF)
        return holder == HOLDER_INNER ? RAISE_INNER_LIMIT : RAISE_PARENTS_LIMIT;
    return is_in_kubernetes(report) ? "Raise resources.limits.memory." : "Raise --memory.";
}

static const char *pids_remedy(const struct report *report)
{
    enum limit_holder holder = reached_pids_limit(report);

    if (holder == HOLDER_INNER)
        return RAISE_INNER_LIMIT;
    if (holder == HOLDER_NONE)
        return report->limits.have_changed ? LIMITS_HAVE_CHANGED
                                           : "Look at pids.max on it, and on the cgroups above it and inside it.";
    if (is_in_kubernetes(report))
        return holder == HOLDER_PARENT ? "Raise the kubelet's podPidsLimit." : "Raise the runtime's pids limit.";
    return holder == HOLDER_PARENT ? RAISE_PARENTS_LIMIT : "Raise --pids-limit.";
}

const char *stall_remedy(const struct report *report, enum cause cause)
{
    if (cause == CAUSE_CPU_LIMIT)
        return cpu_limit_remedy(report);
    if (cause == CAUSE_CPU_CONTENTION)
        return contention_remedy(report);
    if (cause == CAUSE_MEMORY_LIMIT)
        return memory_remedy(report);
    if (cause == CAUSE_PIDS_LIMIT)
        return pids_remedy(report);
    return "Sync or read less, raise any I/O limit, or use a faster disk or a tmpfs.";
}

static const char *capitalized(struct arena *arena, const char *phrase)
{
    return arena_printf(arena, "%c%s", toupper(*phrase), phrase + 1);
}

static const char *oom_message(struct arena *arena, const struct report *report)
{
    uint64_t kills = resource_value(report, RESOURCE_OOM_KILLS);
    const char *where = "";

    if (reached_memory_limit(report))
        where = arena_printf(arena, " at %s", memory_limit_name(arena, report));
    return arena_printf(arena, "Ran out of memory%s: the kernel killed %s process%s. %s", where,
                        number_grouped(arena, kills), kills == 1 ? "" : "es",
                        *where || report->limits.have_changed ? memory_remedy(report) : "Give it more memory.");
}

static const char *pids_message(struct arena *arena, const struct report *report)
{
    const struct number *refused = report_resource(report, RESOURCE_PIDS_REFUSED);

    return arena_printf(arena, "Reached %s: the kernel refused %s new %s%s. %s", pids_limit_name(arena, report),
                        number_grouped(arena, refused->count.value),
                        refused->count.value == 1 ? "process or thread" : "processes or threads",
                        refused->status == STATUS_SCALED && !report->runs ? ", to it or to others under that limit"
                                                                          : "",
                        pids_remedy(report));
}

static const char *hang_message(struct arena *arena, const struct report *report)
{
    return arena_printf(arena,
                        "Hung at %s: with the OOM killer disabled, its tasks waited for memory. %s Without "
                        "--oom-kill-disable, the kernel would have killed one.",
                        memory_limit_name(arena, report), memory_remedy(report));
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
        *PUSH(arena, findings) = (struct finding){CAUSE_OOM_KILL, oom_message(arena, report), 0};
    if (resource_value(report, RESOURCE_PIDS_REFUSED))
        *PUSH(arena, findings) = (struct finding){CAUSE_PIDS_LIMIT, pids_message(arena, report), 0};
    if (report->limits.hung_at_memory_limit)
        *PUSH(arena, findings) = (struct finding){CAUSE_MEMORY_LIMIT, hang_message(arena, report), 0};
    if (report_has_failed(report) && !(was_oom_killed && got_sigkill))
        *PUSH(arena, findings) = (struct finding){CAUSE_FAILED, failure_message(arena, report), 0};
}

static const char *stall_message(struct arena *arena, const struct report *report, enum cause cause, double ns)
{
    return arena_printf(arena, "%s for %s (%.0f%% of %s). %s", capitalized(arena, stall_phrase(arena, report, cause)),
                        duration_format(arena, count_round(ns)), ns / stalls_base_ns(report) * 100,
                        report->sum.duration_ns ? "the runs' time" : "the run", stall_remedy(report, cause));
}

int compare_findings(const void *a, const void *b)
{
    return ORDER(((const struct finding *)b)->ns, ((const struct finding *)a)->ns);
}

finding_list findings_of(struct arena *arena, const struct report *whole)
{
    const struct report own = report_without_setup(arena, whole), *report = &own;
    struct stalls stalls = stalls_of(report);
    double least_ns = MAX(LEAST_SHARE * stalls_base_ns(report), (double)SHORTEST_STALL);
    /* Reclaim may cost CPU time but little waiting, and without pressure files its wait is not measured at all. */
    uint64_t refaults = resource_value(report, RESOURCE_MEMORY_REFAULTS);
    bool refaults_matter =
        stalls.is_thrashing && (double)refaults > REFAULTS_A_SECOND * stalls_base_ns(report) / SECOND;
    finding_list findings = {0}, slow = {0};

    add_failures(arena, report, &findings);
    for (enum stall stall = 0; stall < STALL_COUNT; stall++) {
        enum cause cause = stall_cause(stall);
        double ns = stalls.ns[stall];

        if (stall == STALL_MEMORY && report->limits.hung_at_memory_limit)
            continue;
        if (ns >= least_ns)
            *PUSH(arena, &slow) = (struct finding){cause, stall_message(arena, report, cause, ns), ns};
        else if (stall == STALL_MEMORY && refaults_matter)
            *PUSH(arena, &slow) = (struct finding){cause,
                                                   arena_printf(arena, "%s: %s pages were evicted and needed again. %s",
                                                                capitalized(arena, memory_phrase(arena, report)),
                                                                number_grouped(arena, refaults), memory_remedy(report)),
                                                   0};
    }
    SORT(slow, compare_findings);
    each (finding, slow)
        *PUSH(arena, &findings) = *finding;
    return findings;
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
        end_object(writer);
    }
    end_array(writer);
}
