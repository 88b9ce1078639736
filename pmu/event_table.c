#include "pmu/event_table.h"

#include "base/file.h"
#include "pmu/pmu.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The file: this header, the event rows, the metric rows, then the strings, to which rows point by file offset. */
#define MAGIC "oci-perf"
enum { TABLE_VERSION = 1, FIELDS = sizeof(struct event_table_row) / sizeof(const char *) };

struct table_header {
    char magic[8];
    uint32_t version, size, cpu_key, counts[TABLE_KINDS];
};

union row_fields {
    struct event_table_row row;
    const char *fields[FIELDS];
};

const char *table_cpu_key(struct machine *machine, bool with_stepping)
{
    struct arena *arena = machine->arena;
    const char *id = machine_cpu_id(machine), *stepping = strrchr(id, '-');
    strings parts = {0};
    uint64_t midr;

    if (!parse_u64(id, &midr))
        return with_stepping || !stepping ? id : arena_strndup(arena, id, (size_t)(stepping - id));
    pmu_list cores = pmu_cores(machine);
    if (cores.count < 2)
        return arena_printf(arena, "0x%016" PRIx64, midr & ~MIDR_VERSION_BITS);
    each (core, cores)
        *PUSH(arena, &parts) =
            arena_printf(arena, "0x%016" PRIx64, machine_midr(machine, (*core)->cpus.items[0]) & ~MIDR_VERSION_BITS);
    return join(arena, parts, "+");
}

static int compare_rows(const void *left, const void *right)
{
    const struct event_table_row *a = left, *b = right;

    return strcasecmp(a->name, b->name) ?: strcmp(b->pmu, a->pmu); /* cpu_core before cpu_atom */
}

static uint32_t add_string(struct text *file, const char *string)
{
    uint32_t offset = (uint32_t)file->length;

    if (!*string)
        return offset - 1; /* the end of the one before */
    text_append(file, string, strlen(string) + 1);
    return offset;
}

struct text event_table_compile(struct arena *arena, const char *cpu_key, event_table_rows rows[TABLE_KINDS])
{
    size_t index_size = (rows[TABLE_EVENTS].count + rows[TABLE_METRICS].count) * FIELDS * sizeof(uint32_t);
    uint32_t *index = arena_alloc(arena, index_size, 1), *next = index;
    struct table_header header = {.magic = MAGIC, .version = TABLE_VERSION};
    struct text file = {.arena = arena};

    text_reserve(&file, sizeof header + index_size + 1);
    file.length = sizeof header + index_size + 1;
    header.cpu_key = add_string(&file, cpu_key);
    for (int kind = 0; kind < TABLE_KINDS; kind++) {
        SORT(rows[kind], compare_rows);
        header.counts[kind] = (uint32_t)rows[kind].count;
        each (row, rows[kind])
            for (size_t field = 0; field < FIELDS; field++)
                *next++ = add_string(&file, (union row_fields){*row}.fields[field]);
    }
    header.size = (uint32_t)file.length;
    memcpy(file.bytes, &header, sizeof header);
    memcpy(file.bytes + sizeof header, index, index_size);
    return file;
}

static const char *string_at(const struct event_table *table, uint32_t offset)
{
    return offset < table->size ? (const char *)table->header + offset : "";
}

static struct event_table_row row_at(const struct event_table *table, enum event_table_kind kind, size_t index)
{
    size_t position = index + (kind == TABLE_METRICS ? table->header->counts[TABLE_EVENTS] : 0);
    const uint32_t *offsets = (const uint32_t *)(table->header + 1) + position * FIELDS;
    union row_fields result;

    for (size_t field = 0; field < FIELDS; field++)
        result.fields[field] = string_at(table, offsets[field]);
    return result.row;
}

static int check(struct machine *machine, const struct event_table *table, const char *path, struct error *error)
{
    const struct table_header *header = table->header;
    uint64_t rows = (uint64_t)header->counts[TABLE_EVENTS] + header->counts[TABLE_METRICS];

    if (memcmp(header->magic, MAGIC, sizeof header->magic) != 0 || header->size != table->size ||
        sizeof *header + rows * FIELDS * sizeof(uint32_t) >= table->size || *string_at(table, header->size - 1))
        return fail(error, "%s is damaged", path);
    if (header->version != TABLE_VERSION)
        return fail(error, "%s was compiled by a later oci-perf", path);

    const char *key = string_at(table, header->cpu_key);
    if (!same(key, table_cpu_key(machine, false)) && !same(key, table_cpu_key(machine, true)))
        return fail(error, "the tables in %s were compiled for another CPU (%s; this is %s)", machine->tables_dir, key,
                    table_cpu_key(machine, true));
    return 0;
}

static const char *table_path(struct machine *machine)
{
    return arena_printf(machine->arena, "%s/" TABLE_FILE, machine->tables_dir ?: "/dev/null");
}

static int load(struct machine *machine, struct error *error)
{
    const char *path = table_path(machine);
    SCOPED_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;

    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return fail(error, "no vendor tables are imported");
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail_errno(error, "%s", path);
    if ((size_t)status.st_size < sizeof(struct table_header))
        return fail(error, "%s is damaged", path);

    struct event_table table = {mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0),
                                (size_t)status.st_size};
    if (table.header == MAP_FAILED)
        return fail_errno(error, "%s", path);
    if (check(machine, &table, path, error) < 0) {
        munmap(table.header, table.size);
        return -1;
    }
    machine->table = table;
    return 0;
}

const char *event_table_problem(struct machine *machine)
{
    struct error error;

    if (!machine->table.header && !machine->event_table_problem && load(machine, &error) < 0)
        machine->event_table_problem =
            arena_printf(machine->arena, "%s: run \"oci-perf tables import\"", error.message);
    return machine->event_table_problem;
}

bool table_is_imported(struct machine *machine)
{
    return access(table_path(machine), F_OK) == 0;
}

struct event_table_row table_row_copy(struct arena *arena, const struct event_table_row *row)
{
    union row_fields copy = {*row};

    for (size_t field = 0; field < FIELDS; field++)
        copy.fields[field] = arena_strdup(arena, copy.fields[field]);
    return copy.row;
}

event_table_rows event_table_find(struct machine *machine, enum event_table_kind kind, const char *name)
{
    size_t count = event_table_problem(machine) ? 0 : machine->table.header->counts[kind], low = 0;
    event_table_rows rows = {0};

    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;

        if (strcasecmp(row_at(&machine->table, kind, middle).name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count; low++) {
        struct event_table_row row = row_at(&machine->table, kind, low);

        if (strcasecmp(row.name, name) != 0)
            break;
        *PUSH(machine->arena, &rows) = table_row_copy(machine->arena, &row);
    }
    return rows;
}

event_table_rows event_table_all(struct machine *machine, enum event_table_kind kind)
{
    size_t count = event_table_problem(machine) ? 0 : machine->table.header->counts[kind];
    event_table_rows rows = {0};

    for (size_t i = 0; i < count; i++)
        *PUSH(machine->arena, &rows) = row_at(&machine->table, kind, i);
    return rows;
}
