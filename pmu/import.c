#include "pmu/import.h"

#include "base/file.h"
#include "base/json.h"
#include "pmu/pmu.h"

#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

/* The columns of mapfile.csv; only Intel's tree has the role. */
enum { COLUMN_ID = 0, COLUMN_PATH = 2, COLUMN_TYPE = 3, COLUMN_ROLE = 6, COLUMNS };

struct importer {
    struct arena *arena;
    struct machine *machine;
    const char *top;
    struct import *import;
    LIST(const struct json *) standard; /* the architecture's common entries */
    bool needed_stepping;
};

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

/*
 * Fills in `row` from the JSON entry `own`, which inherits from `standard` unless that is NULL. `core_pmu` is the PMU
 * of an entry that names none. Returns the kind of row; TABLE_KINDS for an entry that is neither event nor metric; or
 * -1.
 */
static int vendor_row(struct arena *arena, const struct json *own, const struct json *standard, const char *core_pmu,
                      struct event_table_row *row, struct error *error)
{
    const struct entry entry = {arena, own, standard};
    const char *unit = field(&entry, "Unit");
    bool is_on_any_core = !*unit || same(unit, "cpu") || same(unit, "core") || same(unit, "default_core");
    struct text terms = {.arena = arena};

    *row = (struct event_table_row){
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

static int load_entries(struct importer *importer, const char *path, const struct json **entries, struct error *error)
{
    if (json_load(importer->arena, AT_FDCWD, path, entries, error) < 0)
        return -1;
    if (!*entries)
        return fail(error, "%s is empty", path);
    if (!json_is(*entries, JSON_ARRAY))
        *entries = json_get(*entries, "Events");
    return 0;
}

static strings json_files(struct arena *arena, const char *directory)
{
    strings names = sys_list(arena, NULL, "%s", directory), paths = {0};

    each (name, names)
        if (ends_with(*name, ".json"))
            *PUSH(arena, &paths) = arena_printf(arena, "%s/%s", directory, *name);
    return paths;
}

static const struct json *find_standard(const struct importer *importer, const char *name)
{
    each (entry, importer->standard) {
        const char *own = json_get_string(*entry, "EventName") ?: json_get_string(*entry, "MetricName");

        if (own && strcasecmp(own, name) == 0)
            return *entry;
    }
    return NULL;
}

static bool has_row(event_table_rows rows, const struct event_table_row *row)
{
    each (other, rows)
        if (strcasecmp(other->name, row->name) == 0 && same(other->pmu, row->pmu))
            return true;
    return false;
}

static int import_file(struct importer *importer, const char *path, const char *core_pmu, struct error *error)
{
    struct arena *arena = importer->arena;
    const struct json *entries;

    if (load_entries(importer, path, &entries, error) < 0)
        return -1;
    json_each (entry, entries) {
        const char *inherited = json_get_string(entry, "ArchStdEvent");
        const struct json *standard = inherited ? find_standard(importer, inherited) : NULL;
        struct event_table_row row;
        struct error problem;

        if (inherited && !standard)
            return fail(error, "%s: \"%s\" is in none of the architecture's files in %s", path, inherited,
                        importer->top);
        int kind = vendor_row(arena, entry, standard, core_pmu, &row, &problem);
        if (kind < 0)
            *PUSH(arena, &importer->import->warnings) = arena_printf(arena, "%s: left out %s", path, problem.message);
        else if (kind < TABLE_KINDS && !has_row(importer->import->rows[kind], &row))
            *PUSH(arena, &importer->import->rows[kind]) = row;
    }
    return 0;
}

static int import_directory(struct importer *importer, const char *directory, const char *core_pmu, struct error *error)
{
    strings files = json_files(importer->arena, directory);

    if (!files.count)
        return fail(error, "%s, which mapfile.csv names for this CPU, holds no tables", directory);
    *PUSH(importer->arena, &importer->import->sources) = directory;
    each (file, files)
        if (import_file(importer, *file, core_pmu, error) < 0)
            return -1;
    return 0;
}

/* Intel's mapfile names one file a row. Its metrics are in a form of its own, but perf's form lies beside them. */
static int import_intel_row(struct importer *importer, const char *columns[COLUMNS], struct error *error)
{
    struct arena *arena = importer->arena;
    const char *path = arena_printf(arena, "%s%s", importer->top, columns[COLUMN_PATH]), *type = columns[COLUMN_TYPE];
    const char *role = columns[COLUMN_ROLE];
    const char *core_pmu = !*role               ? ""
                           : same(role, "Core") ? "cpu_core"
                           : same(role, "Atom") ? "cpu_atom"
                                                : "cpu_lowpower";
    bool is_core = same(type, "core") || same(type, "hybridcore");

    if (same(type, "metrics")) {
        const char *file = strrchr(path, '/') + 1;

        path = arena_printf(arena, "%.*sperf/%.*s_perf.json", (int)(file - path), path, (int)strcspn(file, "."), file);
    } else if (!is_core && !starts_with(type, "uncore")) {
        return 0;
    }
    if (!is_core && access(path, F_OK) < 0)
        return 0;
    *PUSH(arena, &importer->import->sources) = path;
    return import_file(importer, path, core_pmu, error);
}

static bool row_matches(struct importer *importer, const char *pattern, const char *id)
{
    uint64_t midr, wanted;
    bool needed_stepping = false;

    if (parse_u64(id, &midr))
        return parse_u64(pattern, &wanted) && !((midr ^ wanted) & ~MIDR_VERSION_BITS);
    bool matches = x86_id_matches(pattern, id, &needed_stepping);
    importer->needed_stepping |= needed_stepping;
    return matches;
}

static int import_cpu(struct importer *importer, strings mapfile, const char *id, const char *core_pmu,
                      struct error *error)
{
    struct arena *arena = importer->arena;

    each (line, mapfile) {
        char *rest = arena_strdup(arena, *line);
        const char *columns[COLUMNS];

        for (size_t i = 0; i < COLUMNS; i++)
            columns[i] = rest ? trim(strsep(&rest, ",")) : "";
        if (**line == '#' || !*columns[COLUMN_PATH] || !row_matches(importer, columns[COLUMN_ID], id))
            continue;
        if (!ends_with(columns[COLUMN_PATH], ".json"))
            return import_directory(importer, arena_printf(arena, "%s/%s", importer->top, columns[COLUMN_PATH]),
                                    core_pmu, error);
        if (import_intel_row(importer, columns, error) < 0)
            return -1;
    }
    return 0;
}

static int find_top(struct importer *importer, const char *directory, const char *architecture, struct error *error)
{
    static const char *const parents[] = {"", "arch/", "pmu-events/arch/", "tools/perf/pmu-events/arch/"};

    for (size_t i = 0; i <= LENGTH(parents); i++) {
        importer->top = i < LENGTH(parents)
                            ? arena_printf(importer->arena, "%s/%s%s", directory, parents[i], architecture)
                            : directory;
        if (access(arena_printf(importer->arena, "%s/mapfile.csv", importer->top), F_OK) == 0)
            return 0;
    }
    if (access(directory, R_OK) < 0)
        return fail_errno(error, "%s", directory);
    return fail(error, "%s has no mapfile.csv for %s; give Linux's tools/perf/pmu-events or Intel's perfmon tree",
                directory, architecture);
}

int import_tables(struct machine *machine, const char *directory, struct import *import, struct error *error)
{
    struct arena *arena = machine->arena;
    struct importer importer = {.arena = arena, .machine = machine, .import = import};
    struct text mapfile = {.arena = arena};
    const char *id = machine_cpu_id(machine);
    bool is_arm = starts_with(id, "0x");

    *import = (struct import){0};
    if (!*id)
        return fail(error, "cannot tell which CPU this is");
    if (find_top(&importer, directory, is_arm ? "arm64" : "x86", error) < 0 ||
        file_read(AT_FDCWD, arena_printf(arena, "%s/mapfile.csv", importer.top), &mapfile, error) < 0)
        return -1;

    strings common = is_arm ? json_files(arena, importer.top) : (strings){0};
    each (file, common) {
        const struct json *entries;

        if (load_entries(&importer, *file, &entries, error) < 0)
            return -1;
        json_each (entry, entries)
            *PUSH(arena, &importer.standard) = entry;
    }

    /* On big.LITTLE each kind of core has a row, and its events belong to its own PMU. */
    strings lines = split(arena, mapfile.bytes, "\n"), ids = split(arena, table_cpu_key(machine, true), "+");
    for (size_t i = 0; i < ids.count; i++)
        if (import_cpu(&importer, lines, ids.items[i], ids.count > 1 ? pmu_cores(machine).items[i]->name : "", error) <
            0)
            return -1;
    if (!import->rows[TABLE_EVENTS].count)
        return fail(error, "%s/mapfile.csv has no tables for this CPU (%s); a newer tree may", importer.top, id);
    import->cpu_key = table_cpu_key(machine, importer.needed_stepping);
    return 0;
}
