#include "pmu/capacity.h"

#include "base/text.h"
#include "pmu/core.h"

#include <linux/perf_event.h>

enum { INTEL_SLOTS = 0x400, INTEL_FIRST_TOPDOWN = 0x8000, INTEL_LAST_TOPDOWN = 0x8700 };
enum fixed_counter { FIXED_NONE = 0, FIXED_CYCLES = 1, FIXED_INSTRUCTIONS = 2, FIXED_REFERENCE = 4, FIXED_SLOTS = 8 };

static bool is_intel(struct pmu *core)
{
    return core_vendor(core) == VENDOR_INTEL;
}

static bool is_arm(const struct pmu *core)
{
    return !starts_with(core->name, "cpu");
}

static bool is_raw_on_intel(const struct encoding *encoding)
{
    return encoding->core && encoding->type == encoding->core->type && is_intel(encoding->core);
}

bool is_slots(const struct encoding *encoding)
{
    return encoding->config[0] == INTEL_SLOTS && is_raw_on_intel(encoding);
}

bool needs_slots_leader(const struct encoding *encoding)
{
    uint64_t config = encoding->config[0];

    return config >= INTEL_FIRST_TOPDOWN && config <= INTEL_LAST_TOPDOWN && !(config & 0xff) &&
           is_raw_on_intel(encoding);
}

unsigned capacity_general(struct pmu *core)
{
    if (!is_intel(core) || core_is_atom(core))
        return 6;
    /* Ice Lake brought both the slots event and eight counters. */
    return core_lists_event(core, "slots") ? 8 : 4;
}

static enum fixed_counter fixed_counter(const struct encoding *encoding)
{
    bool generic = encoding->type == PERF_TYPE_HARDWARE, intel = is_intel(encoding->core);
    uint64_t config = generic ? (uint32_t)encoding->config[0] : encoding->config[0];

    if (encoding->type == PERF_TYPE_HW_CACHE || (!intel && !is_arm(encoding->core)))
        return FIXED_NONE;
    if (config == (generic ? PERF_COUNT_HW_CPU_CYCLES : intel ? 0x3c : 0x11))
        return FIXED_CYCLES;
    if (intel && config == (generic ? PERF_COUNT_HW_INSTRUCTIONS : 0xc0))
        return FIXED_INSTRUCTIONS;
    if (intel && config == (generic ? PERF_COUNT_HW_REF_CPU_CYCLES : 0x300))
        return FIXED_REFERENCE;
    return is_slots(encoding) ? FIXED_SLOTS : FIXED_NONE;
}

struct demand {
    unsigned general;
    unsigned fixed; /* a bit for each that is taken */
};

static struct demand demand_on(struct pmu *core, const struct event *const *events, size_t count)
{
    struct demand demand = {0};

    for (size_t i = 0; i < count; i++) {
        each (encoding, events[i]->encodings) {
            if (encoding->core != core || needs_slots_leader(encoding))
                continue;
            unsigned fixed = fixed_counter(encoding);
            demand.general += !fixed || demand.fixed & fixed;
            demand.fixed |= fixed;
        }
    }
    return demand;
}

/* The watchdog counts cycles: on their fixed counter, if there is one that is free. */
static unsigned general_with_watchdog(struct pmu *core, struct demand demand)
{
    bool needs_general = demand.fixed & FIXED_CYCLES || (!is_intel(core) && !is_arm(core));

    return demand.general + (needs_general && machine_has_watchdog(core->machine));
}

unsigned capacity_left(struct pmu *core, const struct event *const *events, size_t count)
{
    return (unsigned)excess(capacity_general(core), general_with_watchdog(core, demand_on(core, events, count)));
}

bool capacity_fits(struct machine *machine, const struct event *const *events, size_t count)
{
    pmu_list cores = pmu_cores(machine);

    each (core, cores) {
        struct demand demand = demand_on(*core, events, count);

        /* No PMU has fewer than four counters, so the usual small group reads no further file. */
        if (demand.general >= 4 && general_with_watchdog(*core, demand) > capacity_general(*core))
            return false;
    }
    return true;
}
