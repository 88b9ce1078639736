#include "pmu/vendor_json.h"

#include "pmu/pmu.h"

#include <inttypes.h>

struct entry {
    struct arena *arena;
    const struct json *own, *standard;
};

static const char *field(const struct entry *entry, const char *key)
{
    const struct json *value = json_get(entry->own, key);

    if (!value || !value->text || !*value->text)
        value = json_get(entry->standard, key);
    return value && value->text ? value->text : "";
}

/* The first of a list such as "0x2A, 0x2B"; 0 if absent. */
static int number_field(const struct entry *entry, const char *key, uint64_t *number, struct error *error)
{
    strings list = split(entry->arena, field(entry, key), ",");

    *number = 0;
    if (list.count && !parse_u64(list.items[0], number))
        return fail(error, "%s \"%s\" is not a number", key, list.items[0]);
    return 0;
}

/* Intel lists these under made-up codes that stand for a fixed counter; the kernel wants the architectural ones. */
static const char *fixed_counter_terms(const char *name)
{
    static const char *const known[][2] = {
        {"inst_retired.any", "event=0xc0"},
        {"inst_retired.any_p", "event=0xc0"},
        {"cpu_clk_unhalted.thread", "event=0x3c"},
        {"cpu_clk_unhalted.core", "event=0x3c"},
        {"cpu_clk_unhalted.thread_any", "event=0x3c,any=1"},
        {"cpu_clk_unhalted.ref", "event=0,umask=3"},
    };

    for (size_t i = 0; i < LENGTH(known); i++)
        if (same(name, known[i][0]))
            return known[i][1];
    return NULL;
}

static int event_terms(const struct entry *entry, struct text *terms, struct error *error)
{
    static const char *const flags[][2] = {
        {"AnyThread", "any"}, {"CounterMask", "cmask"}, {"EdgeDetect", "edge"}, {"Invert", "inv"}, {"Equal", "eq"}};
    uint64_t code, extension, umask, high_umask, msr, value;
    bool whole_config = *field(entry, "ConfigCode");

    if (number_field(entry, whole_config ? "ConfigCode" : "EventCode", &code, error) < 0 ||
        number_field(entry, "ExtSel", &extension, error) < 0 || number_field(entry, "UMask", &umask, error) < 0 ||
        number_field(entry, "UMaskExt", &high_umask, error) < 0 || number_field(entry, "MSRIndex", &msr, error) < 0)
        return -1;
    text_printf(terms, "%s=%#" PRIx64, whole_config ? "config" : "event", code | extension << 8);
    if (umask || high_umask)
        text_printf(terms, ",umask=%#" PRIx64, umask | high_umask << 8);
    for (size_t i = 0; i < LENGTH(flags); i++) {
        if (number_field(entry, flags[i][0], &value, error) < 0)
            return -1;
        if (value)
            text_printf(terms, ",%s=%" PRIu64, flags[i][1], value);
    }
    if (!msr)
        return 0;

    const char *term = msr == 0x1a6 || msr == 0x1a7 ? "offcore_rsp"
                       : msr == 0x3f6               ? "ldlat"
                       : msr == 0x3f7               ? "frontend"
                                                    : NULL;
    if (!term)
        return fail(error, "it needs MSR %#" PRIx64 ", for which no term is known", msr);
    if (number_field(entry, "MSRValue", &value, error) < 0)
        return -1;
    text_printf(terms, ",%s=%#" PRIx64, term, value);
    return 0;
}

int vendor_row(struct arena *arena, const struct json *own, const struct json *standard, const char *core_pmu,
               struct table_row *row, struct error *error)
{
    const struct entry entry = {arena, own, standard};
    const char *unit = field(&entry, "Unit");
    bool is_on_any_core = !*unit || same(unit, "cpu") || same(unit, "core") || same(unit, "default_core");
    struct text terms = {.arena = arena};

    *row = (struct table_row){
        .name = field(&entry, "MetricName"),
        .pmu = is_on_any_core ? core_pmu : unit,
        .definition = field(&entry, "MetricExpr"),
        .scale_unit = field(&entry, "ScaleUnit"),
        .description = field(&entry, *field(&entry, "BriefDescription") ? "BriefDescription" : "PublicDescription"),
        .groups = field(&entry, "MetricGroup"),
        .constraint = field(&entry, "MetricConstraint"),
        .threshold = field(&entry, "MetricThreshold"),
    };
    if (*row->name && *row->definition)
        return TABLE_METRICS;

    row->name = lowercase(arena, field(&entry, "EventName"));
    row->retirement_latency = field(&entry, "RetirementLatencyMean");
    if (!*row->name)
        return TABLE_KINDS;
    /* An uncore event is kept only so that it can be refused for the right reason. */
    if (*row->pmu && !pmu_name_is_core(row->pmu))
        return TABLE_EVENTS;
    if (event_terms(&entry, &terms, error) < 0)
        return fail_within(error, "%s", row->name);
    row->definition = fixed_counter_terms(row->name) ?: text_string(&terms);
    return TABLE_EVENTS;
}
