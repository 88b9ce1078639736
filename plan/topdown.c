#include "plan/topdown.h"

#include "base/text.h"
#include "pmu/core.h"

/* In these, #slots is the core's width. */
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

/* Only sysfs tells what this PMU has. Imported tables also name what a guest is not given. */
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

static const char *why_not(struct pmu *core)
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

bool topdown_is_in_cycles(struct pmu *core)
{
    return find_method(core) == &arm_in_cycles;
}

const char *topdown_formula(struct pmu *core, enum topdown_share share, const char **refusal)
{
    const struct method *method = find_method(core);
    const char *formula = method ? method->formulas[share] : NULL;

    *refusal = formula ? NULL : why_not(core);
    return formula;
}
