#include "pmu/least_count.h"

#include "base/clock.h"
#include "pmu/core.h"

#include <linux/perf_event.h>

/* Any shorter time on the CPU proves nothing. */
#define LONG_ENOUGH MILLISECOND
/* Per ns on the CPU. Cycles: a quarter of the slowest clock of a throttled CPU. Instructions: a fiftieth of that. */
#define FEWEST_CYCLES 0.05
#define FEWEST_INSTRUCTIONS 0.001

/* How often a program causes an event. WITH_MISSES needs a cache miss or a misprediction. */
enum frequency { RARE, WITH_MISSES, ALWAYS, IS_INSTRUCTIONS, IS_CYCLES };

#define CACHE_READ(cache, result) (PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16)

/* The codes of the generic events, and of those that the built-in metrics read. Each list ends with 0. */
static const struct codes {
    uint64_t cycles, instructions;
    uint64_t always[12], with_misses[8];
} codes_of[] = {
    [VENDOR_INTEL] = {0x3c, 0xc0, {0xc4, 0x300, 0x400, 0x8000, 0xc2, 0x2c2, 0x71, 0x72, 0x74}, {0xc5, 0x4f2e, 0x412e}},
    [VENDOR_AMD] = {0x76, 0xc0, {0xc1, 0xc2, 0x7aa, 0x1000001a0, 0x100001ea0}, {0xc3, 0xff60, 0x964}},
    [VENDOR_ARM] = {0x11,
                    0x08,
                    {0x04, 0x1b, 0x21, 0x23, 0x24, 0x3a, 0x3b, 0x3d, 0x3e, 0x3f},
                    {0x03, 0x10, 0x22, 0x34, 0x35}},
};

static bool is_among(uint64_t config, const uint64_t *codes)
{
    while (*codes && *codes != config)
        codes++;
    return *codes;
}

static enum frequency frequency_of(const struct encoding *encoding)
{
    static const uint64_t generic_misses[] = {PERF_COUNT_HW_CACHE_REFERENCES, PERF_COUNT_HW_CACHE_MISSES,
                                              PERF_COUNT_HW_BRANCH_MISSES, 0};
    static const uint64_t cache_misses[] = {
        CACHE_READ(L1D, MISS),  CACHE_READ(L1I, MISS),  CACHE_READ(LL, ACCESS), CACHE_READ(DTLB, ACCESS),
        CACHE_READ(DTLB, MISS), CACHE_READ(ITLB, MISS), CACHE_READ(BPU, MISS),  0};
    const struct codes *codes = &codes_of[core_vendor(encoding->core)];
    uint64_t config = encoding->config[0];
    uint32_t id = (uint32_t)config; /* of a generic event, whose upper half may name a PMU */

    if (encoding->type == PERF_TYPE_HARDWARE) {
        if (id == PERF_COUNT_HW_CPU_CYCLES || id == PERF_COUNT_HW_INSTRUCTIONS)
            return id == PERF_COUNT_HW_CPU_CYCLES ? IS_CYCLES : IS_INSTRUCTIONS;
        return is_among(id, generic_misses) ? WITH_MISSES : ALWAYS;
    }
    if (encoding->type == PERF_TYPE_HW_CACHE) {
        if (id == CACHE_READ(L1D, ACCESS) || id == CACHE_READ(BPU, ACCESS))
            return ALWAYS;
        return is_among(id, cache_misses) ? WITH_MISSES : RARE;
    }
    if (!config)
        return RARE;
    if (config == codes->cycles)
        return IS_CYCLES;
    if (config == codes->instructions)
        return IS_INSTRUCTIONS;
    if (is_among(config, codes->always))
        return ALWAYS;
    return is_among(config, codes->with_misses) ? WITH_MISSES : RARE;
}

/* Arm's kernel lists an event, and opens a generic one, only if the CPU and any hypervisor say that it counts. */
static bool is_known_to_count(const struct encoding *encoding)
{
    bool is_generic = encoding->type == PERF_TYPE_HARDWARE || encoding->type == PERF_TYPE_HW_CACHE;

    if (core_vendor(encoding->core) == VENDOR_ARM)
        return is_generic || encoding->is_listed;
    return !machine_is_x86_guest(encoding->core->machine);
}

static enum least_count of_encoding(const struct encoding *encoding, bool has_both_levels)
{
    enum frequency frequency = frequency_of(encoding);

    if (frequency == IS_CYCLES && has_both_levels)
        return LEAST_CYCLES;
    if (frequency == IS_INSTRUCTIONS && has_both_levels)
        return LEAST_INSTRUCTIONS;
    /* Emulators list Arm's stall events, and count none. */
    if (frequency >= ALWAYS && (has_both_levels || core_vendor(encoding->core) == VENDOR_ARM))
        return LEAST_SOME;
    if (is_known_to_count(encoding))
        return LEAST_ZERO;
    return frequency == RARE ? LEAST_UNKNOWN : LEAST_SOME;
}

enum least_count least_count_of(const struct event *event)
{
    const unsigned both_levels = MODIFIER_USER | MODIFIER_KERNEL;
    unsigned levels = event->modifiers & MODIFIERS_LEVEL ? event->modifiers & both_levels : both_levels;
    bool is_guest_only = event->modifiers & MODIFIER_GUEST && !(event->modifiers & MODIFIER_HOST);
    enum least_count least = event->encodings.count ? LEAST_CYCLES : LEAST_ZERO;

    if (!levels || is_guest_only)
        return LEAST_ZERO;
    each (encoding, event->encodings) {
        enum least_count own = encoding->core ? of_encoding(encoding, levels == both_levels) : LEAST_ZERO;

        least = MIN(least, own);
    }
    return least;
}

enum status least_count_judge(enum least_count least, const struct count *count, const char **reason)
{
    double fewest = least == LEAST_CYCLES ? FEWEST_CYCLES : least == LEAST_INSTRUCTIONS ? FEWEST_INSTRUCTIONS : 0;
    bool is_long_enough = count->running_ns >= LONG_ENOUGH;

    if (least == LEAST_ZERO || !count->running_ns)
        return STATUS_COUNTED;
    if (!count->raw && least >= LEAST_SOME && is_long_enough) {
        *reason = "it opened, but counted nothing while the container ran: a hypervisor accepts events that it does "
                  "not count (\"oci-perf selftest\" shows which)";
        return STATUS_UNSUPPORTED;
    }
    if (!count->raw) {
        *reason = "it reads zero, and so would an event that this CPU or its hypervisor accepts but does not count";
        return STATUS_INCOMPLETE;
    }
    if (is_long_enough && (double)count->raw < fewest * (double)count->running_ns) {
        *reason = "it is far too low for its time on the CPU: a hypervisor counts only a part, or the container runs a "
                  "virtual machine, whose work takes the modifiers :GH";
        return STATUS_INCOMPLETE;
    }
    return STATUS_COUNTED;
}
