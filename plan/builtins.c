#include "plan/builtins.h"

#include "base/text.h"
#include "pmu/core.h"

/* The four parts of the pipeline's slots in level 1 of the top-down method. */
enum topdown_share { SHARE_RETIRING, SHARE_BAD_SPECULATION, SHARE_FRONTEND, SHARE_BACKEND, SHARE_COUNT };

/* The vendors' formulas for those parts. #slots is the core's width. */
#define ALL_SLOTS "(#slots * cycles)"
#define OF_SLOTS(event) "(" event ") / " ALL_SLOTS

#define INTEL(event)                                                                                                   \
    "topdown\\-" event " / (topdown\\-retiring + topdown\\-bad\\-spec + topdown\\-fe\\-bound + topdown\\-be\\-bound)"
#define INTEL_FRONTEND INTEL("fe\\-bound") " - int_misc.uop_dropping / slots"
#define ICE_LAKE_BACKEND INTEL("be\\-bound") " + 5 * int_misc.clears_count / slots"
#define INTEL_REST(backend) "max(1 - (" INTEL_FRONTEND " + " backend " + " INTEL("retiring") "), 0)"

#define ARM_RETIRING(stalls) "op_retired / op_spec * (1 - " stalls ")"
#define ARM_WASTED(stalls) "(1 - op_retired / op_spec) * (1 - " stalls ")"
#define ARM_STALLS OF_SLOTS("stall_slot")
#define ARM_FRONTEND OF_SLOTS("stall_slot_frontend")
#define ARM_BACKEND OF_SLOTS("stall_slot_backend")
#define MISPREDICTIONS "br_mis_pred / cycles"
#define FLUSHES "stall_frontend_flush / cycles"
/* Neoverse N2 before r0p3 counts one stalled front-end slot too many in every cycle. */
#define EARLY_N2_STALLS OF_SLOTS("stall_slot - cycles")
#define OLYMPUS_RETIRING ARM_RETIRING("stall_slot / cpu_slot")

struct method {
    const char *needs; /* an event that the PMU must list, or NULL */
    const char *formulas[SHARE_COUNT];
};

static const struct method methods[] = {
    [TOPDOWN_ICE_LAKE] = {"topdown-retiring",
                          {INTEL("retiring"), INTEL_REST(ICE_LAKE_BACKEND), INTEL_FRONTEND, ICE_LAKE_BACKEND}},
    [TOPDOWN_GOLDEN_COVE] = {"topdown-retiring",
                             {INTEL("retiring"), INTEL_REST(INTEL("be\\-bound")), INTEL_FRONTEND, INTEL("be\\-bound")}},
    [TOPDOWN_GRACEMONT] = {NULL,
                           {OF_SLOTS("topdown_retiring.all"),
                            "1 - " OF_SLOTS("topdown_retiring.all + topdown_fe_bound.all + topdown_be_bound.all"),
                            OF_SLOTS("topdown_fe_bound.all"), OF_SLOTS("topdown_be_bound.all")}},
    [TOPDOWN_CRESTMONT] = {NULL,
                           {OF_SLOTS("topdown_retiring.all_p"), OF_SLOTS("topdown_bad_speculation.all_p"),
                            OF_SLOTS("topdown_fe_bound.all_p"), OF_SLOTS("topdown_be_bound.all_p")}},
    [TOPDOWN_ZEN] = {NULL,
                     {OF_SLOTS("ex_ret_ops"), OF_SLOTS("de_src_op_disp.all - ex_ret_ops"),
                      OF_SLOTS("de_no_dispatch_per_slot.no_ops_from_frontend"),
                      OF_SLOTS("de_no_dispatch_per_slot.backend_stalls")}},
    [TOPDOWN_NEOVERSE_V1] = {"stall_slot",
                             {ARM_RETIRING(ARM_STALLS), ARM_WASTED(ARM_STALLS) " + 4 * " MISPREDICTIONS,
                              ARM_FRONTEND " - 4 * " MISPREDICTIONS, ARM_BACKEND}},
    [TOPDOWN_NEOVERSE_N2] = {"stall_slot",
                             {ARM_RETIRING(ARM_STALLS), ARM_WASTED(ARM_STALLS) " + 4 * " MISPREDICTIONS,
                              ARM_FRONTEND " - " MISPREDICTIONS, ARM_BACKEND " - 3 * " MISPREDICTIONS}},
    [TOPDOWN_NEOVERSE_N2_EARLY] = {"stall_slot",
                                   {ARM_RETIRING(EARLY_N2_STALLS), ARM_WASTED(EARLY_N2_STALLS) " + 4 * " MISPREDICTIONS,
                                    OF_SLOTS("stall_slot_frontend - cycles") " - " MISPREDICTIONS,
                                    ARM_BACKEND " - 3 * " MISPREDICTIONS}},
    [TOPDOWN_NEOVERSE_N3] = {"stall_slot",
                             {ARM_RETIRING(ARM_STALLS), ARM_WASTED(ARM_STALLS) " + " FLUSHES,
                              ARM_FRONTEND " - " FLUSHES, ARM_BACKEND}},
    [TOPDOWN_AMPERE_ONE] = {"stall_slot_backend",
                            {OF_SLOTS("op_retired"), OF_SLOTS("op_spec - op_retired"),
                             "1 - " OF_SLOTS("op_spec + stall_slot_backend"), ARM_BACKEND}},
    [TOPDOWN_KUNPENG] = {NULL,
                         {OF_SLOTS("instructions"), OF_SLOTS("inst_spec - instructions"), OF_SLOTS("fetch_bubble"),
                          "1 - " OF_SLOTS("fetch_bubble + inst_spec")}},
    [TOPDOWN_OLYMPUS] =
        {"stall_slot",
         {OLYMPUS_RETIRING,
          "1 - (stall_slot_frontend_without_mispred + stall_slot_backend) / cpu_slot - " OLYMPUS_RETIRING,
          "stall_slot_frontend_without_mispred / cpu_slot", "stall_slot_backend / cpu_slot"}},
};

/* For cores with no formulas of their own: Intel's since Lunar Lake, and the architecture's on Arm. */
static const struct method intel_plain = {
    "topdown-retiring", {INTEL("retiring"), INTEL("bad\\-spec"), INTEL("fe\\-bound"), INTEL("be\\-bound")}};
static const struct method arm_plain = {"stall_slot",
                                        {ARM_RETIRING(ARM_STALLS), ARM_WASTED(ARM_STALLS), ARM_FRONTEND, ARM_BACKEND}};
static const struct method arm_in_cycles = {"stall_frontend",
                                            {NULL, NULL, "stall_frontend / cycles", "stall_backend / cycles"}};

/* Asks sysfs, because imported tables also name events that a virtual machine is not given. */
static bool is_possible(struct pmu *core, const struct method *method)
{
    bool needs_width = strstr(method->formulas[SHARE_BACKEND], "#slots");

    if (method->needs && !core_lists_event(core, method->needs))
        return false;
    return !needs_width || core_width(core);
}

static const struct method *find_method(struct pmu *core)
{
    enum topdown_method own = core_design(core)->topdown;
    enum core_vendor vendor = core_vendor(core);

    if (own != TOPDOWN_UNKNOWN && is_possible(core, &methods[own]))
        return &methods[own];
    if (vendor == VENDOR_INTEL && is_possible(core, &intel_plain))
        return &intel_plain;
    if (vendor == VENDOR_ARM && is_possible(core, &arm_plain))
        return &arm_plain;
    return vendor == VENDOR_ARM && is_possible(core, &arm_in_cycles) ? &arm_in_cycles : NULL;
}

static const char *why_no_topdown(struct pmu *core)
{
    struct arena *arena = core->machine->arena;
    const char *id = machine_cpu_id(core->machine);

    switch (core_vendor(core)) {
    case VENDOR_INTEL:
        return arena_printf(arena,
                            "the PMU of this CPU (%s) has no topdown-* events: top-down needs Intel from Ice Lake on, "
                            "and few virtual machines are given them",
                            id);
    case VENDOR_AMD:
        return arena_printf(arena, "top-down needs AMD from Zen 4 on, and this CPU (%s) is not known to be one", id);
    case VENDOR_ARM:
        return arena_printf(
            arena,
            "the PMU of this CPU (MIDR %s) does not count stalled slots (stall_slot), as on Neoverse N1 "
            "and under KVM",
            id);
    default:
        return arena_printf(arena, "no top-down formulas are known for this CPU (%s)", id);
    }
}

struct builtin {
    const char *name, *scale_unit, *groups, *description;
    const char *formula;
    /* Optional. Gives `metric` another formula, or a refusal, where `formula` does not suit `core`. */
    void (*adapt)(const struct builtin *builtin, struct pmu *core, struct metric *metric);
    const char *arm_formula; /* begins with the event that an Arm CPU may lack */
    enum topdown_share share;
};

static void refuse(struct metric *metric, const char *reason)
{
    metric->formula = NULL;
    metric->refusal = reason;
}

/* Arm's generic branch and TLB events are not the retired branches and the page walks that they are elsewhere. */
static void with_arm_events(const struct builtin *builtin, struct pmu *core, struct metric *metric)
{
    if (core_vendor(core) != VENDOR_ARM)
        return;

    const char *needed = split(core->machine->arena, builtin->arm_formula, " ").items[0];
    metric->formula = builtin->arm_formula;
    if (!core_lists_event(core, needed) && !core_known_event(core, needed))
        refuse(metric,
               arena_printf(core->machine->arena,
                            "it needs Arm's event %s, which this CPU or its hypervisor does not offer", needed));
}

static void of_last_level(const struct builtin *builtin, struct pmu *core, struct metric *metric)
{
    if (core_vendor(core) == VENDOR_AMD)
        refuse(metric, "AMD counts its last level of cache, L3, in an uncore PMU, which cannot tell containers apart; "
                       "cache_mpki and cache_miss_rate are of L2 here");
    else if (core_vendor(core) == VENDOR_OTHER)
        refuse(metric, "no event of this CPU is known to be of its last level of cache");
    else
        with_arm_events(builtin, core, metric);
}

static void except_on_atom(const struct builtin *builtin, struct pmu *core, struct metric *metric)
{
    (void)builtin;
    if (core_is_atom(core))
        refuse(metric, "Atom cores have no event for misses of the L1 data cache");
}

static void of_topdown(const struct builtin *builtin, struct pmu *core, struct metric *metric)
{
    const struct method *method = find_method(core);

    metric->formula = method ? method->formulas[builtin->share] : NULL;
    if (!metric->formula)
        refuse(metric, why_no_topdown(core));
    else if (method == &arm_in_cycles)
        metric->description = arena_printf(core->machine->arena, "%s; here of cycles instead", builtin->description);
}

/* On a machine without a PMU, the formula "cycles" gets these metrics refused like any hardware event. */
#define TOPDOWN(which) .formula = "cycles", .adapt = of_topdown, .share = which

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

static void add_for_each_core(struct machine *machine, const struct builtin *builtin, struct metric common,
                              metric_list *metrics)
{
    pmu_list cores = pmu_cores(machine);
    struct metric *all = NEW(machine->arena, struct metric, cores.count);
    bool is_uniform = true;

    for (size_t i = 0; i < cores.count; i++) {
        all[i] = common;
        builtin->adapt(builtin, cores.items[i], &all[i]);
        is_uniform &= are_alike(&all[0], cores.items[0], &all[i], cores.items[i]);
    }
    for (size_t i = 0; i < (is_uniform ? 1 : cores.count); i++) {
        all[i].pmu = is_uniform ? NULL : cores.items[i]->name;
        if (is_uniform || all[i].formula)
            *PUSH(machine->arena, metrics) = all[i];
    }
}

metric_list builtin_metrics(struct machine *machine, const char *name)
{
    metric_list metrics = {0};

    for (const struct builtin *builtin = builtins; builtin < builtins + LENGTH(builtins); builtin++) {
        const struct metric metric = {builtin->name,   builtin->formula,     builtin->scale_unit,
                                      builtin->groups, builtin->description, .builtin = true};

        if (name && !same(builtin->name, name))
            continue;
        if (builtin->adapt && pmu_cores(machine).count)
            add_for_each_core(machine, builtin, metric, &metrics);
        else
            *PUSH(machine->arena, &metrics) = metric;
    }
    return metrics;
}
