#include "plan/builtins.h"

#include "base/text.h"
#include "plan/topdown.h"
#include "pmu/core.h"

struct builtin;

/* Returns the formula on that core; or NULL, and why it has none. */
typedef const char *definer(const struct builtin *builtin, struct pmu *core, const char **refusal);

struct builtin {
    const char *name, *scale_unit, *groups, *description;
    const char *formula;     /* wherever `define` has no other */
    definer *define;         /* or NULL */
    const char *arm_formula; /* begins with the event that an Arm CPU may lack */
    enum topdown_share share;
};

/* Arm's generic branch and TLB events are not the retired branches and the page walks that they are elsewhere. */
static const char *with_arm_events(const struct builtin *builtin, struct pmu *core, const char **refusal)
{
    if (core_vendor(core) != VENDOR_ARM)
        return builtin->formula;

    const char *needed = split(core->machine->arena, builtin->arm_formula, " ").items[0];
    if (core_lists_event(core, needed) || core_known_event(core, needed))
        return builtin->arm_formula;
    *refusal = arena_printf(core->machine->arena,
                            "it needs Arm's event %s, which this CPU or its hypervisor does not offer", needed);
    return NULL;
}

static const char *of_last_level(const struct builtin *builtin, struct pmu *core, const char **refusal)
{
    enum core_vendor vendor = core_vendor(core);

    if (vendor == VENDOR_INTEL || vendor == VENDOR_ARM)
        return with_arm_events(builtin, core, refusal);
    if (vendor == VENDOR_AMD)
        *refusal = "AMD counts its last level of cache, L3, in an uncore PMU, which cannot tell containers apart; "
                   "cache_mpki and cache_miss_rate are of L2 here";
    else
        *refusal = "no event of this CPU is known to be of its last level of cache";
    return NULL;
}

static const char *except_on_atom(const struct builtin *builtin, struct pmu *core, const char **refusal)
{
    if (!core_is_atom(core))
        return builtin->formula;
    *refusal = "Atom cores have no event for misses of the L1 data cache";
    return NULL;
}

static const char *of_topdown(const struct builtin *builtin, struct pmu *core, const char **refusal)
{
    return topdown_formula(core, builtin->share, refusal);
}

/* With no PMU at all, "cycles" gives these the refusal that every hardware event has. */
#define TOPDOWN(which) .formula = "cycles", .define = of_topdown, .share = which

static const struct builtin builtins[] = {
    {"cpus_utilized", "1CPUs", "software", "CPUs kept busy, on average",
     .formula = "task\\-clock / 1e9 / duration_time"},
    {"switch_rate", "1/s", "software", "Context switches a second", .formula = "context\\-switches / duration_time"},
    {"migration_rate", "1/s", "software", "CPU migrations a second", .formula = "cpu\\-migrations / duration_time"},
    {"fault_rate", "1/s", "software;memory", "Page faults a second", .formula = "page\\-faults / duration_time"},
    {"major_fault_rate", "1/s", "software;memory", "Major faults a second",
     .formula = "major\\-faults / duration_time"},
    {"ipc", NULL, NULL, "Instructions per cycle", .formula = "instructions / cycles"},
    {"cpi", NULL, NULL, "Cycles per instruction", .formula = "cycles / instructions"},
    {"ghz", "1GHz", NULL, "Clock frequency while running", .formula = "cycles / task\\-clock"},
    {"branch_miss_rate", "100%", "branch", "Share of retired branches that were mispredicted",
     .formula = "branch\\-misses / branches", with_arm_events, "br_mis_pred_retired / branches"},
    {"branch_mpki", "1000MPKI", "branch", "Mispredicted branches retired per 1,000 instructions",
     .formula = "branch\\-misses / instructions", with_arm_events, "br_mis_pred_retired / instructions"},
    {"cache_miss_rate", "100%", "cache", "Share of cache-references missed: last level on Intel, L2 on AMD, L1 on Arm",
     .formula = "cache\\-misses / cache\\-references"},
    {"cache_mpki", "1000MPKI", "cache",
     "cache-misses per 1,000 instructions: last level on Intel, L2 on AMD, L1 on Arm",
     .formula = "cache\\-misses / instructions"},
    {"l1d_miss_rate", "100%", "cache", "L1 data cache misses for each load; on AMD and Arm, for each load or store",
     .formula = "L1\\-dcache\\-load\\-misses / L1\\-dcache\\-loads", except_on_atom},
    {"l1d_mpki", "1000MPKI", "cache", "L1 data cache misses per 1,000 instructions",
     .formula = "L1\\-dcache\\-load\\-misses / instructions", except_on_atom},
    {"llc_miss_rate", "100%", "cache", "Share of requests to the last level of cache that missed it",
     .formula = "cache\\-misses / cache\\-references", of_last_level, "ll_cache_miss_rd / ll_cache_rd"},
    {"llc_mpki", "1000MPKI", "cache", "Misses of the last level of cache per 1,000 instructions",
     .formula = "cache\\-misses / instructions", of_last_level, "ll_cache_miss_rd / instructions"},
    {"dtlb_mpki", "1000MPKI", "memory", "Page walks for data per 1,000 instructions; on Intel, for loads only",
     .formula = "dTLB\\-load\\-misses / instructions", with_arm_events, "dtlb_walk / instructions"},
    {"itlb_mpki", "1000MPKI", "memory", "Page walks for code per 1,000 instructions",
     .formula = "iTLB\\-load\\-misses / instructions", with_arm_events, "itlb_walk / instructions"},
    {"topdown_retiring", "100%", "topdown", "Share of pipeline slots that did useful work", TOPDOWN(SHARE_RETIRING)},
    {"topdown_bad_speculation", "100%", "topdown", "Share of pipeline slots spent on work that was thrown away",
     TOPDOWN(SHARE_BAD_SPECULATION)},
    {"topdown_frontend_bound", "100%", "topdown", "Share of pipeline slots that waited for instructions",
     TOPDOWN(SHARE_FRONTEND)},
    {"topdown_backend_bound", "100%", "topdown",
     "Share of pipeline slots that waited for data or for an execution unit", TOPDOWN(SHARE_BACKEND)},
};

strings builtin_metric_names(struct arena *arena)
{
    strings names = {0};

    for (size_t i = 0; i < LENGTH(builtins); i++)
        *PUSH(arena, &names) = builtins[i].name;
    return names;
}

static bool are_alike(const struct metric *a, struct pmu *a_core, const struct metric *b, struct pmu *b_core)
{
    bool reads_width = a->formula && strstr(a->formula, "#slots");

    if (!same(a->formula, b->formula))
        return false;
    /* Intel's big cores count topdown-* in slots of their own making, which cannot be added to an Atom's. */
    if (a->formula && strstr(a->formula, "topdown"))
        return a_core == b_core;
    return !reads_width || core_width(a_core) == core_width(b_core);
}

static metric_list on_each_core(struct machine *machine, const struct builtin *builtin, struct metric common)
{
    pmu_list cores = pmu_cores(machine);
    metric_list all = {0}, possible = {0};
    bool is_uniform = true;

    each (core, cores) {
        struct metric *metric = PUSH(machine->arena, &all);

        *metric = common;
        metric->formula = builtin->define(builtin, *core, &metric->refusal);
        if (metric->formula && builtin->define == of_topdown && topdown_is_in_cycles(*core))
            metric->description = arena_printf(machine->arena, "%s; here of cycles instead", builtin->description);
        is_uniform &= are_alike(all.items, cores.items[0], metric, *core);
        if (!metric->formula)
            continue;
        *PUSH(machine->arena, &possible) = *metric;
        possible.items[possible.count - 1].pmu = (*core)->name;
    }
    return is_uniform ? (metric_list){all.items, 1} : possible;
}

metric_list builtin_metric(struct machine *machine, const char *name)
{
    const struct builtin *builtin = builtins;
    metric_list only = {0};

    while (builtin < builtins + LENGTH(builtins) && !same(builtin->name, name))
        builtin++;
    if (builtin == builtins + LENGTH(builtins))
        return only;

    const struct metric metric = {builtin->name,   builtin->formula,     builtin->scale_unit,
                                  builtin->groups, builtin->description, .builtin = true};
    if (builtin->define && pmu_cores(machine).count)
        return on_each_core(machine, builtin, metric);
    *PUSH(machine->arena, &only) = metric;
    return only;
}
