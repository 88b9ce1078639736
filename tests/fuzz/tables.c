/* A vendor's tables, and a compiled one that has been damaged. */
#include "pmu/import.h"
#include "pmu/resolve.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    SCOPED_ARENA(arena);
    SCOPED_MACHINE machine = {.arena = &arena, .root = root, .tables_dir = root};
    event_list events = {0};
    struct import import;
    struct error error;

    /* A mapfile's patterns go to regcomp, which some take minutes and gigabytes; that is not under test. */
    bool is_mapfile = size && size < 200 && *bytes == 'G' && !memchr(bytes, '{', size) && !memchr(bytes, '+', size) &&
                      !memchr(bytes, '\\', size);
    put_text("tree/mapfile.csv", is_mapfile ? arena_strndup(&arena, bytes, size) : "GenuineIntel-6-8F,v1,cpu,core");
    put_bytes("tree/cpu/events.json", bytes, size);
    if (import_tables(&machine, arena_printf(&arena, "%s/tree", root), &import, &error) < 0)
        return 0;

    struct text file = event_table_compile(&arena, import.cpu_key, import.rows);
    file.bytes[hash_bytes(HASH_SEED, bytes, size) % file.length] ^= (char)(size % 2 * size);
    put_bytes(TABLE_FILE, file.bytes, file.length);
    events_parse(&(struct event_context){&machine}, "a.b,unknown", &events);
    return 0;
}
