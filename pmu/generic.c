#include "pmu/generic.h"

#include "base/text.h"

#include <linux/perf_event.h>
#include <strings.h>

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

const struct generic_event generic_events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "CPU cycles"},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions retired"},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES), "Cache accesses; which level depends on the CPU"},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES), "Cache misses; which level depends on the CPU"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches retired"},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Branches mispredicted"},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Bus cycles"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "Cycles with nothing fetched"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "Cycles with nothing retired"},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Cycles at the nominal frequency"},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "CPU time by the CPU's clock, in ns"},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), "CPU time, in ns"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Context switches"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves of a task to another CPU"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for a disk"},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses that the kernel repaired"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulated"},
    {"dummy", NULL, SOFTWARE(DUMMY), "Counts nothing"},
    {"bpf-output", NULL, SOFTWARE(BPF_OUTPUT), "Counts nothing; carries a BPF program's output"},
    {"cgroup-switches", NULL, PERF_TYPE_SOFTWARE, SOFTWARE_CGROUP_SWITCHES,
     "Switches to a task of another cgroup (Linux 5.13)"},
    {0},
};

enum { SPELLINGS = 5, READ = 1, WRITE = 2, PREFETCH = 4 };

/* Each in the order of the kernel's ids. */
static const char *const caches[][SPELLINGS] = {
    {"L1-dcache", "l1-d", "l1d", "L1-data"},
    {"L1-icache", "l1-i", "l1i", "L1-instruction"},
    {"LLC", "L2"},
    {"dTLB", "d-tlb", "Data-TLB"},
    {"iTLB", "i-tlb", "Instruction-TLB"},
    {"branch", "branches", "bpu", "btb", "bpc"},
    {"node"},
};
static const char *const operations[][SPELLINGS] = {
    {"load", "loads", "read"},
    {"store", "stores", "write"},
    {"prefetch", "prefetches", "speculative-read", "speculative-load"},
};
static const char *const results[][SPELLINGS] = {{"refs", "Reference", "ops", "access"}, {"misses", "miss"}};

static bool cache_allows(int cache, int operation)
{
    static const int allowed[] = {
        READ | WRITE | PREFETCH, READ | PREFETCH, READ | WRITE | PREFETCH, READ | WRITE | PREFETCH, READ, READ,
        READ | WRITE | PREFETCH};

    return allowed[cache] >> operation & 1;
}

/* Matches a word at *at, and skips it and its hyphen. Returns the word's row, or -1. */
static int take_word(const char **at, const char *const words[][SPELLINGS], size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < SPELLINGS && words[row][i]; i++) {
            size_t length = strlen(words[row][i]);

            if (strncasecmp(*at, words[row][i], length) != 0)
                continue;
            const char *end = *at + length;
            if (!*end || (*end == '-' && end[1])) {
                *at = end + (*end == '-');
                return (int)row;
            }
        }
    }
    return -1;
}

bool generic_lookup(const char *name, uint32_t *type, uint64_t *config)
{
    for (const struct generic_event *event = generic_events; event->name; event++) {
        if (same(name, event->name) || same(name, event->alias)) {
            *type = event->type;
            *config = event->config;
            return true;
        }
    }

    int cache = !name ? -1 : take_word(&name, caches, LENGTH(caches));
    if (cache < 0)
        return false;
    int operation = take_word(&name, operations, LENGTH(operations));
    int result = take_word(&name, results, LENGTH(results));
    if (operation < 0)
        operation = MAX(take_word(&name, operations, LENGTH(operations)), 0);
    *type = PERF_TYPE_HW_CACHE;
    *config = (uint64_t)cache | (uint64_t)operation << 8 | (uint64_t)(result > 0) << 16;
    return !*name && cache_allows(cache, operation);
}

strings generic_cache_names(struct arena *arena)
{
    strings names = {0};

    for (int cache = 0; cache < (int)LENGTH(caches); cache++) {
        for (int operation = 0; operation < (int)LENGTH(operations); operation++) {
            if (!cache_allows(cache, operation))
                continue;
            *PUSH(arena, &names) = arena_printf(arena, "%s-%s", caches[cache][0], operations[operation][1]);
            *PUSH(arena, &names) = arena_printf(arena, "%s-%s-misses", caches[cache][0], operations[operation][0]);
        }
    }
    return names;
}
