/* What is known of each kind of core without vendor tables: its maker, its design, and a few of its events. */
#pragma once

#include "pmu/pmu.h"

enum core_vendor { VENDOR_OTHER, VENDOR_INTEL, VENDOR_AMD, VENDOR_ARM /* any with Arm's architectural PMU */ };

/* Whose formulas split its pipeline's slots. */
enum topdown_method {
    TOPDOWN_UNKNOWN,
    TOPDOWN_ICE_LAKE,
    TOPDOWN_GOLDEN_COVE,
    TOPDOWN_GRACEMONT,
    TOPDOWN_CRESTMONT, /* and Skymont */
    TOPDOWN_ZEN,
    TOPDOWN_NEOVERSE_V1,
    TOPDOWN_NEOVERSE_N2, /* and V2 */
    TOPDOWN_NEOVERSE_N2_EARLY,
    TOPDOWN_NEOVERSE_N3, /* and V3 */
    TOPDOWN_AMPERE_ONE,
    TOPDOWN_KUNPENG,
    TOPDOWN_OLYMPUS,
};

struct known_event {
    const char *name, *terms;
};

struct core_design {
    const char *ids; /* a pattern for machine_cpu_id; on Arm a MIDR, which also stands for its later versions */
    const char *pmu; /* on a hybrid; NULL for any */
    enum topdown_method topdown;
    unsigned width;                   /* slots in a cycle; 0 if the PMU counts or states them */
    const struct known_event *events; /* the last has no name; may be NULL */
};

enum core_vendor core_vendor(struct pmu *core);
/* Never NULL: a core that is not known has TOPDOWN_UNKNOWN and no events. */
const struct core_design *core_design(struct pmu *core);
/* The terms of one of the design's events, without regard to case; or NULL. */
const char *core_known_event(struct pmu *core, const char *name);
/* Whether sysfs has that event. On Arm that means that the CPU has it, and that no hypervisor has said otherwise. */
bool core_lists_event(struct pmu *core, const char *name);
/* Slots in a cycle, or 0 if that is not known. */
unsigned core_width(struct pmu *core);
/* One of Intel's small cores, from Gracemont on. */
bool core_is_atom(struct pmu *core);
