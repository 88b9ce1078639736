#include "pmu/libpfm_name.h"

#include "base/text.h"
#include "pmu/generic.h"
#include "pmu/tracepoint.h"

#include <strings.h>

/* The kernel's own constants, and the architectural events of Intel and AMD, which need no tables. */
static const char *const synonyms[][2] = {
    {"perf_count_hw_cpu_cycles", "cycles"},
    {"perf_count_hw_ref_cpu_cycles", "ref-cycles"},
    {"perf_count_sw_page_faults_min", "minor-faults"},
    {"perf_count_sw_page_faults_maj", "major-faults"},
    {"perf_count_hw_cache_l1d", "L1-dcache"},
    {"perf_count_hw_cache_l1i", "L1-icache"},
    {"perf_count_hw_cache_ll", "LLC"},
    {"perf_count_hw_cache_dtlb", "dTLB"},
    {"perf_count_hw_cache_itlb", "iTLB"},
    {"perf_count_hw_cache_bpu", "branch"},
    {"perf_count_hw_cache_node", "node"},
    {"unhalted_core_cycles", "cycles"},
    {"unhalted_reference_cycles", "ref-cycles"},
    {"instruction_retired", "instructions"},
    {"instructions_retired", "instructions"},
    {"llc_references", "cache-references"},
    {"last_level_cache_references", "cache-references"},
    {"llc_misses", "cache-misses"},
    {"last_level_cache_misses", "cache-misses"},
    {"branch_instructions_retired", "branches"},
    {"mispredicted_branch_retired", "branch-misses"},
    {"cycles_not_in_halt", "cycles"},
    {"retired_instructions", "instructions"},
    {"retired_branch_instructions", "branches"},
    {"retired_branch_instructions_mispredicted", "branch-misses"},
};

static const char *const terms[][2] = {{"c", "cmask"}, {"i", "inv"},       {"e", "edge"},
                                       {"t", "any"},   {"ldlat", "ldlat"}, {"period", "period"}};

static const char *look_up(const char *const table[][2], size_t rows, const char *word)
{
    for (size_t i = 0; i < rows; i++)
        if (same(table[i][0], word))
            return table[i][1];
    return NULL;
}

/* `word` is in lower case. Returns perf's usual spelling, or NULL if it is no generic event. */
static const char *as_generic(struct arena *arena, const char *word)
{
    static const char *const prefixes[] = {"perf_count_hw_", "perf_count_sw_"};
    const char *synonym = look_up(synonyms, LENGTH(synonyms), word);
    strings caches = generic_cache_names(arena);
    uint64_t config;
    uint32_t type;

    if (synonym)
        return synonym;
    for (size_t i = 0; i < LENGTH(prefixes); i++)
        if (starts_with(word, prefixes[i]))
            word = join(arena, split(arena, word + strlen(prefixes[i]), "_"), "-");
    each (name, caches)
        if (strcasecmp(*name, word) == 0)
            return *name;
    return generic_lookup(word, &type, &config) ? word : NULL;
}

/* Returns false if the word is a unit mask. */
static bool take_modifier(struct arena *arena, const char *word, struct perf_spelling *spelling, struct text *on,
                          struct text *off)
{
    strings sides = split(arena, word, "=");
    const char *key = sides.count ? sides.items[0] : "", *value = sides.count > 1 ? sides.items[1] : "1";
    const char *term = look_up(terms, LENGTH(terms), key);

    if (term)
        *PUSH(arena, &spelling->terms) = arena_printf(arena, "%s=%s", term, value);
    else if (same(key, "u") || same(key, "k") || same(key, "h"))
        text_add(strchr("0nf", *value) ? off : on, key);
    else
        return false;
    return true;
}

int libpfm_name_translate(struct machine *machine, const char *libpfm_name, struct perf_spelling *spelling,
                          struct error *error)
{
    struct arena *arena = machine->arena;
    const char *after_pmu = strstr(libpfm_name, "::");
    strings parts = split(arena, lowercase(arena, after_pmu ? after_pmu + 2 : libpfm_name), ":"), words = {0};
    struct text on = {.arena = arena}, off = {.arena = arena};

    *spelling = (struct perf_spelling){0};
    each (part, parts) {
        if (part != parts.items && take_modifier(arena, *part, spelling, &on, &off))
            continue;
        if (strchr(*part, '='))
            return fail(error, "perf has no counterpart of its modifier \"%s\"", *part);
        if ((*part)[strspn(*part, "abcdefghijklmnopqrstuvwxyz0123456789_-.")])
            return fail(error, "\"%s\" is not a name that libpfm takes", *part);
        *PUSH(arena, &words) = *part;
    }
    if (!words.count)
        return fail(error, "it names no event");
    /* cAdvisor counts user space and the kernel unless it is told otherwise. */
    if (!on.length && off.length && !strchr(off.bytes, 'u') != !strchr(off.bytes, 'k'))
        text_add(&on, strchr(off.bytes, 'u') ? "k" : "u");
    spelling->modifiers = text_string(&on);

    const char *generic = as_generic(arena, words.items[0]);
    if (generic) {
        words.items[0] = generic;
        spelling->name = join(arena, words, "-"); /* as in PERF_COUNT_HW_CACHE_LL:READ:MISS */
    } else if (words.count > 2) {
        return fail(error, "perf takes one unit mask for a name; write it as a custom event");
    } else {
        tracepoint_list tracepoints = {0};

        if (words.count == 2)
            tracepoints_match(machine, words.items[0], words.items[1], &tracepoints, &(struct error){0});
        spelling->name = join(arena, words, tracepoints.count ? ":" : ".");
    }
    return 0;
}
