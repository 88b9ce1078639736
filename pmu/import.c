#include "pmu/import.h"

#include "base/file.h"
#include "pmu/pmu.h"
#include "pmu/vendor_json.h"

#include <errno.h>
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

static bool has_row(table_rows rows, const struct table_row *row)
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
        struct table_row row;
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
