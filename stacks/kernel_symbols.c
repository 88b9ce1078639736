#include "stacks/kernel_symbols.h"

#include "base/file.h"

/* The file has no sizes. An address that is further than this from a symbol is in code that the file does not list. */
enum { LARGEST_FUNCTION = 64 << 10 };

struct kernel_symbol {
    uint64_t address;
    char *name;
    struct location *location; /* once a sample has had it */
};

static int compare_addresses(const void *a, const void *b)
{
    return ORDER(((const struct kernel_symbol *)a)->address, ((const struct kernel_symbol *)b)->address);
}

kernel_symbols kernel_symbols_read(struct arena *arena)
{
    struct text file = {.arena = arena};
    kernel_symbols symbols = {0};

    file_read(AT_FDCWD, "/proc/kallsyms", &file, &(struct error){0});
    /* ADDRESS TYPE NAME [MODULE] */
    for (char *rest = file.bytes, *line; (line = strsep(&rest, "\n"));) {
        uint64_t address = strtoull(line, &line, 16);

        if (address && strlen(line) > strlen(" t ") && strchr("tTwW", line[1]))
            *PUSH(arena, &symbols) = (struct kernel_symbol){address, .name = line + strlen(" t ")};
    }
    SORT(symbols, compare_addresses);
    return symbols;
}

struct location *kernel_symbols_locate(kernel_symbols symbols, struct stack_store *store, uint64_t address)
{
    size_t low = 0, high = symbols.count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (symbols.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }

    struct kernel_symbol *symbol = low ? &symbols.items[low - 1] : NULL;
    if (!symbol || address - symbol->address > LARGEST_FUNCTION)
        return stack_store_named_location(store, FRAME_KERNEL, NULL, "kernel");
    if (symbol->location)
        return symbol->location;

    /* Of a system call's several names, take the one by which it is known. */
    char *name = symbol->name;
    for (struct kernel_symbol *alias = symbol; alias >= symbols.items && alias->address == symbol->address; alias--)
        if (starts_with_any(alias->name, STRINGS("__x64_sys_", "__arm64_sys_")))
            name = alias->name;
    name[strcspn(name, ".\t")] = '\0';
    return symbol->location = stack_store_named_location(store, FRAME_KERNEL, name, "kernel");
}
