#include "analysis/remedy.h"

#include "analysis/needs.h"
#include "analysis/stalls.h"
#include "base/units.h"
#include "model/attribution.h"

#include <inttypes.h>

#define LIMITS_HAVE_CHANGED "Its limits changed during the run, so this may have been under an earlier one."

static struct advised_remedy without_number(const char *sentence)
{
    return (struct advised_remedy){.sentence = sentence};
}

/* For a limit that is not the container's own. Others share a parent's limit, so `amount` is a lower bound. */
static struct advised_remedy of_other_limit(struct arena *arena, enum limit_holder holder, struct remedy remedy,
                                            const char *amount)
{
    remedy.is_lower_bound = true;
    return (struct advised_remedy){
        remedy,
        arena_printf(arena,
                     holder == HOLDER_INNER
                         ? "Raise it where the container sets it, such as in a systemd unit, to at least %s."
                         : "Raise the limit of its pod or parent cgroup: this container alone needs at least %s.",
                     amount)};
}

/* `setting` is an option of the engine, or a field of a pod's container. */
static struct advised_remedy of_own_limit(struct arena *arena, struct remedy remedy, const char *setting,
                                          const char *value, bool is_sure)
{
    const char *format = *setting == '-'
                             ? (remedy.is_lower_bound ? "It needs at least %s %s; that is only a lower bound."
                                : is_sure             ? "%s %s would remove that."
                                                      : "%s %s would probably remove that.")
                         : remedy.is_lower_bound ? "Raise %s to at least %s; that is only a lower bound."
                         : is_sure               ? "Raise %s to %s."
                                                 : "Raise %s to about %s.";

    return (struct advised_remedy){remedy, arena_printf(arena, format, setting, value)};
}

static struct advised_remedy cpu_limit_remedy(struct arena *arena, const struct report *report)
{
    const struct limits *limits = &report->limits;
    const struct cpu_need need = cpu_need_of(report);
    bool in_kubernetes = report_is_in_kubernetes(report);
    struct remedy remedy = {cpu_limit_for(need.cpus, report->host.cpus),
                            .is_lower_bound = need.certainty == NEED_LOWER_BOUND};

    if (limits->inner_cpus > 0 || is_parents_cpu_limit(report))
        return of_other_limit(arena, limits->inner_cpus > 0 ? HOLDER_INNER : HOLDER_PARENT, remedy,
                              arena_printf(arena, "%g CPUs", remedy.cpus));
    if (report->sum.duration_ns)
        return without_number("\"oci-perf show\" names the limit of each run.");
    if (limits->are_known && !(limits->cpus > 0))
        return without_number("It was set or lifted during the run, on the container or on a cgroup above it.");
    if (remedy.cpus <= limits->cpus && limits->have_changed)
        return without_number(LIMITS_HAVE_CHANGED);
    if (remedy.cpus <= limits->cpus)
        remedy = (struct remedy){cpu_limit_for(limits->cpus, 0), .is_lower_bound = true};
    return of_own_limit(arena, remedy, in_kubernetes ? "resources.limits.cpu" : "--cpus",
                        cpus_setting(arena, remedy.cpus, in_kubernetes), true);
}

static const char *contention_sentence(const struct report *report)
{
    if (report_is_in_kubernetes(report))
        return "Raise resources.requests.cpu.";
    if (report->is_window || tables_find(report->tables, waits_table.name))
        return "Raise --cpu-shares, or keep them apart with --cpuset-cpus.";
    return "Raise --cpu-shares, or keep them apart with --cpuset-cpus; --attribution names them.";
}

static struct advised_remedy memory_remedy(struct arena *arena, const struct report *report, enum cause cause)
{
    enum limit_holder holder = reached_memory_limit(report);
    const struct memory_need need = memory_need_of(report, true);
    bool in_kubernetes = report_is_in_kubernetes(report);
    const struct remedy remedy = {.memory_bytes = memory_limit_for(need.bytes),
                                  .is_lower_bound = need.certainty == NEED_LOWER_BOUND};

    if (holder == HOLDER_NONE && report->limits.have_changed)
        return without_number(LIMITS_HAVE_CHANGED);
    if (holder == HOLDER_NONE)
        return without_number(cause == CAUSE_OOM_KILL
                                  ? "Give it more memory."
                                  : "Look for a limit such as memory.high, or free memory on the machine.");
    if (holder != HOLDER_SELF)
        return of_other_limit(arena, holder, remedy, bytes_format(arena, (double)remedy.memory_bytes));
    return of_own_limit(arena, remedy, in_kubernetes ? "resources.limits.memory" : "--memory",
                        memory_setting(arena, remedy.memory_bytes, in_kubernetes), false);
}

/* A program may give up after one refusal, or try a thousand times, so the refusals do not tell what it needs. */
static struct advised_remedy pids_remedy(struct arena *arena, const struct report *report)
{
    enum limit_holder holder = reached_pids_limit(report);
    uint64_t limit = holder == HOLDER_INNER ? report->limits.inner_pids : report->limits.pids;
    const struct remedy remedy = {.pids = limit + limit / 4 + 1, .is_lower_bound = true};
    const char *place = holder == HOLDER_PARENT ? "the limit of its pod or parent cgroup" : NULL;

    if (holder == HOLDER_NONE)
        return without_number(report->limits.have_changed
                                  ? LIMITS_HAVE_CHANGED
                                  : "Look at pids.max on it, and on the cgroups above it and inside it.");
    if (holder == HOLDER_INNER)
        return of_other_limit(arena, holder, remedy, number_grouped(arena, remedy.pids));
    if (report_is_in_kubernetes(report))
        place = holder == HOLDER_PARENT ? "the kubelet's podPidsLimit" : "the runtime's pids limit";
    if (place)
        return (struct advised_remedy){remedy,
                                       arena_printf(arena, "Raise %s to at least %" PRIu64 ".", place, remedy.pids)};
    return of_own_limit(arena, remedy, "--pids-limit", arena_printf(arena, "%" PRIu64, remedy.pids), false);
}

struct advised_remedy remedy_for(struct arena *arena, const struct report *report, enum cause cause)
{
    if (cause == CAUSE_CPU_LIMIT)
        return cpu_limit_remedy(arena, report);
    if (cause == CAUSE_CPU_CONTENTION)
        return without_number(contention_sentence(report));
    if (cause == CAUSE_MEMORY_LIMIT || cause == CAUSE_OOM_KILL)
        return memory_remedy(arena, report, cause);
    if (cause == CAUSE_PIDS_LIMIT)
        return pids_remedy(arena, report);
    return without_number("Sync or read less, raise any I/O limit, or use a faster disk or a tmpfs.");
}
