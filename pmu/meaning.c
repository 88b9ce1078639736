#include "pmu/meaning.h"

#include "base/text.h"
#include "pmu/core.h"
#include "pmu/generic.h"

static const struct meaning {
    const char *name;
    const char *on_intel, *on_amd, *on_arm;
} meanings[] = {
    {"cache-references", "Requests to the last level of cache", "Requests to the L2 cache, which is not the last level",
     "Accesses to the L1 data cache, which is not the last level"},
    {"cache-misses", "Misses of the last level of cache", "Misses of the L2 cache, which is not the last level",
     "Refills of the L1 data cache, which is not the last level"},
    {"branch-misses", "Mispredicted branches that retired", "Mispredicted branches that retired",
     "Mispredicted branches, speculative ones too"},
    {"L1-dcache-loads", "Loads retired", "Accesses to the L1 data cache, stores too",
     "Accesses to the L1 data cache, on most cores stores too"},
    {"L1-dcache-load-misses",
     "Lines that the L1 data cache fetched, from Golden Cove on only for demand loads; Atom cores have no such event",
     "Requests to L2 after a miss of the L1 data cache, for stores too",
     "Refills of the L1 data cache, on most cores for stores too"},
    {"LLC-loads", "Demand loads that reached the last level of cache", "Nothing: the last level's counters are uncore",
     "Reads of the last level of cache"},
    {"LLC-load-misses", "Demand loads that missed the last level of cache",
     "Nothing: the last level's counters are uncore", "Reads that missed the last level of cache"},
    {"dTLB-loads", "Loads retired", "Misses of the first-level data TLB", "Accesses to the first-level data TLB"},
    {"dTLB-load-misses", "Page walks for loads", "Page walks for loads and stores",
     "Refills of the first-level data TLB, most of which need no page walk"},
    {"iTLB-loads", "Fetches that missed the first-level TLB and hit the second, where the core has that event",
     "Fetches that missed the first-level TLB and hit the second", "Accesses to the first-level instruction TLB"},
    {"iTLB-load-misses", "Page walks for instructions", "Page walks for instructions",
     "Refills of the first-level instruction TLB, most of which need no page walk"},
};

static bool is_generic(const char *name, uint32_t type, uint64_t config)
{
    uint64_t its_config;
    uint32_t its_type;

    return generic_lookup(name, &its_type, &its_config) && type == its_type && (uint32_t)config == its_config;
}

const char *generic_meaning(struct pmu *core, uint32_t type, uint64_t config)
{
    for (const struct meaning *meaning = meanings; meaning < meanings + LENGTH(meanings); meaning++) {
        const char *by_vendor[] = {[VENDOR_OTHER] = NULL,
                                   [VENDOR_INTEL] = meaning->on_intel,
                                   [VENDOR_AMD] = meaning->on_amd,
                                   [VENDOR_ARM] = meaning->on_arm};

        if (is_generic(meaning->name, type, config))
            return by_vendor[core_vendor(core)];
    }
    return NULL;
}

/* The kernel has cache events of their own for these cores, where a device tree names the PMU. */
static bool tells_loads_from_stores(const struct pmu *core)
{
    return starts_with_any(
        core->name, STRINGS("armv8_cortex_a57", "armv8_cortex_a72", "armv8_cortex_a73", "armv8_cavium", "armv8_brcm"));
}

static bool are_pair(const struct encoding *a, const char *a_name, const struct encoding *b, const char *b_name)
{
    bool in_order = is_generic(a_name, a->type, a->config[0]) && is_generic(b_name, b->type, b->config[0]);
    bool reversed = is_generic(a_name, b->type, b->config[0]) && is_generic(b_name, a->type, a->config[0]);

    return in_order || reversed;
}

bool generic_events_coincide(const struct event *a, const struct event *b)
{
    if (!a->encodings.count || a->encodings.count != b->encodings.count)
        return false;
    if (a->modifiers != b->modifiers || !ranges_equal(a->only_cpus, b->only_cpus))
        return false;
    for (size_t i = 0; i < a->encodings.count; i++) {
        const struct encoding *left = &a->encodings.items[i], *right = &b->encodings.items[i];

        if (!left->core || left->core != right->core || core_vendor(left->core) != VENDOR_ARM ||
            tells_loads_from_stores(left->core))
            return false;
        if (!are_pair(left, "cache-references", right, "L1-dcache-loads") &&
            !are_pair(left, "cache-misses", right, "L1-dcache-load-misses"))
            return false;
    }
    return true;
}
