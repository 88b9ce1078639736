/* Built-in knowledge of CPU cores that needs no vendor tables: vendor, microarchitecture, and a few events. */
#pragma once

#include "pmu/pmu.h"

enum core_vendor { VENDOR_OTHER, VENDOR_INTEL, VENDOR_AMD, VENDOR_ARM /* any with Arm's architectural PMU */ };

/* Selects the top-down formulas in plan/builtins.c. */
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

/* A microarchitecture. */
struct core_design {
    const char *ids; /* a pattern for machine_cpu_id; on Arm a MIDR, which also stands for its later versions */
    const char *pmu; /* the name of its PMU on a hybrid CPU; NULL for any */
    enum topdown_method topdown;
    unsigned width;                   /* pipeline slots per cycle; 0 if the PMU counts or states them */
    const struct known_event *events; /* ends with an entry without a name; may be NULL */
};

enum core_vendor core_vendor(struct pmu *core);
/* The core's design, which is static. An unknown core gets a design with TOPDOWN_UNKNOWN and no events. */
const struct core_design *core_design(struct pmu *core);
/* The terms of the design's event `name`, ignoring case; NULL if it has no such event. */
const char *core_known_event(struct pmu *core, const char *name);
/* Whether sysfs lists the event. Arm lists only the events that the CPU and any hypervisor offer. */
bool core_lists_event(struct pmu *core, const char *name);
/* Pipeline slots per cycle, from sysfs or the design; 0 if unknown. */
unsigned core_width(struct pmu *core);
/* Whether this is one of Intel's efficiency cores, from Gracemont on. */
bool core_is_atom(struct pmu *core);
