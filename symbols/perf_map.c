#include "symbols/perf_map.h"

enum { LONGEST_LINE = 4096 };

static void take_line(struct arena *arena, char *line, address_list addresses, bool *is_ambiguous)
{
    SCOPED_ARENA(scratch);
    char *after_start, *text;
    uint64_t start = strtoull(line, &after_start, 16), size = strtoull(after_start, &text, 16);
    struct symbol symbol = {0};

    if (after_start == line || text == after_start || *text != ' ' || !*(text = trim(text)))
        return;
    each_address_in (item, addresses, start, start + size) {
        if (!symbol.name)
            symbol = symbol_of_jit(&scratch, text);
        if (item->symbols.count) {
            is_ambiguous[item - addresses.items] |= !same(item->symbols.items->name, symbol.name);
            continue;
        }
        *PUSH(arena, &item->symbols) = (struct symbol){
            arena_strdup(arena, symbol.name), arena_strdup(arena, symbol.path), symbol.line, symbol.is_library};
    }
}

void perf_map_name(struct arena *arena, FILE *map, address_list addresses)
{
    bool *is_ambiguous = NEW(arena, bool, addresses.count), starts_line = true;
    char line[LONGEST_LINE];

    while (fgets(line, sizeof line, map)) {
        bool ends_line = ends_with(line, "\n");

        if (starts_line && ends_line)
            take_line(arena, line, addresses, is_ambiguous);
        starts_line = ends_line;
    }
    each (item, addresses)
        if (is_ambiguous[item - addresses.items])
            item->symbols.count = 0;
}
