/*
 * A JIT compiler's perf map, and the name of a native function. What is named must fit into
 * a stack and come out again.
 */
#include "symbols/perf_map.h"
#include "model/stacks.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    SCOPED_ARENA(arena);
    struct named_address items[] = {{.address = 0}, {.address = 0x10}, {.address = 0x1000}, {.address = UINT64_MAX}};
    struct text map = {.arena = &arena}, stack = map;
    size_t count = 0;

    text_append(&map, bytes, size);
    text_add(&map, "\n");

    FILE *file = fmemopen(map.bytes, map.length, "r");
    perf_map_name(&arena, file, (address_list){items, LENGTH(items)});
    fclose(file);
    /* A leading underscore would test the demangler, which is a library's. */
    *PUSH(&arena, &items[0].symbols) = symbol_of_native(&arena, map.bytes + strspn(map.bytes, "_"), map.bytes, 1);
    for (size_t i = 0; i < LENGTH(items); i++) {
        each (symbol, items[i].symbols) {
            stack_append(&stack, &(struct frame){FRAME_OWN, symbol->name, map.bytes, symbol->path});
            count++;
        }
    }
    if (stack_frames(&arena, stack.bytes).count != count)
        abort();
    return 0;
}
