/* The .gopclntab of a tenant's program. The input serves as its inline trees too. */
#include "symbols/go_table.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    SCOPED_ARENA(arena);
    const struct bytes all = {(const uint8_t *)bytes, size};
    struct go_table table = {all, 0x400000, .inline_trees = all};

    if (!go_table_open(&table))
        return 0;
    for (uint64_t offset = 0; offset < UINT32_MAX; offset += offset / 4 + 1) {
        struct named_address item = {.address = table.text + offset};

        go_table_rule(&table, item.address);
        go_table_name(&arena, &table, &item);
        each (symbol, item.symbols)
            if (strlen(symbol->name) >= size || strlen(symbol->path ?: "") >= size)
                abort();
    }
    return 0;
}
