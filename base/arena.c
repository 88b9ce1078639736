#include "base/arena.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Under AddressSanitizer every allocation gets a block of its own, so that overruns are seen. */
#ifdef SANITIZED
enum { BLOCK_SIZE = 0, ALIGNMENT = 1 };
#else
enum { BLOCK_SIZE = 8192, ALIGNMENT = 8 };
#endif

struct arena_block {
    struct arena_block *next;
    max_align_t bytes[];
};

static _Noreturn void out_of_memory(void)
{
    fputs("oci-perf: out of memory\n", stderr);
    abort();
}

static char *add_block(struct arena *arena, size_t size, bool zeroed)
{
    struct arena_block *block = zeroed ? calloc(1, sizeof *block + size) : malloc(sizeof *block + size);

    if (!block)
        out_of_memory();
    block->next = arena->blocks;
    arena->blocks = block;
    return (char *)block->bytes;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        out_of_memory();
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes + 1 > BLOCK_SIZE / 4)
        return add_block(arena, bytes, true);
    if (!arena->next || bytes > arena->left) {
        arena->next = add_block(arena, BLOCK_SIZE, false);
        arena->left = BLOCK_SIZE;
    }
    char *memory = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return memset(memory, 0, bytes);
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_alloc(arena, count, size);

    return count ? memcpy(copy, items, count * size) : copy;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;

        free(arena->blocks);
        arena->blocks = next;
    }
    *arena = (struct arena){0};
}

void arena_adopt(struct arena *arena, struct arena *from)
{
    struct arena_block **end = &from->blocks;

    while (*end)
        end = &(*end)->next;
    *end = arena->blocks;
    arena->blocks = from->blocks;
    *from = (struct arena){0};
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
{
    if (count & (count - 1)) {
        memset((char *)items + count * size, 0, size);
        return items;
    }
    void *grown = arena_alloc(arena, count ? count * 2 : 1, size);
    return count ? memcpy(grown, items, count * size) : grown;
}

char *arena_strndup(struct arena *arena, const char *string, size_t length)
{
    length = strnlen(string, length);
    return memcpy(arena_alloc(arena, length + 1, 1), string, length);
}

char *arena_strdup(struct arena *arena, const char *string)
{
    return string ? arena_strndup(arena, string, strlen(string)) : NULL;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    char usual[256];
    va_list arguments;

    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(usual, sizeof usual, format, arguments);
    va_end(arguments);
    if (length < sizeof usual)
        return arena_strndup(arena, usual, length);

    char *string = arena_alloc(arena, length + 1, 1);
    va_start(arguments, format);
    vsnprintf(string, length + 1, format, arguments);
    va_end(arguments);
    return string;
}

static void leave_to_arena(void *key)
{
    (void)key;
}

void arena_tree_free(void **tree)
{
    tdestroy(*tree, leave_to_arena);
    *tree = NULL;
}
