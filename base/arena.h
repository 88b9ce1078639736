/* Arenas, which hold memory that is freed all at once; lists that grow in an arena; and a few general macros. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define CLEANUP(function) __attribute__((cleanup(function)))
#define PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* a - b, or 0 if b is larger. */
static inline uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/*
 * Start an arena as `{0}`. Throughout the project, the strings, lists and objects that a function returns live in the
 * arena that it was given, unless its comment says otherwise. Allocation aborts when memory runs out, so no caller
 * checks for NULL. The hook's supervisor turns such an abort into a message and exit status 0.
 */
struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
};

/* A size for code that divides an allocation further. Under AddressSanitizer each part needs its own. */
#ifdef SANITIZED
enum { ARENA_PIECE = 0 };
#else
enum { ARENA_PIECE = 1024 };
#endif

/* Declares an arena that is freed at the end of the enclosing block. */
#define SCOPED_ARENA(name) CLEANUP(arena_free) struct arena name = {0}

/* Allocates `count` items of `size` bytes, zeroed and aligned to 8 bytes. arena_copy fills them from `items`. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size) __attribute__((returns_nonnull));
/* Frees all of the arena's memory. The arena can be used again. */
void arena_free(struct arena *arena);

/* Moves all memory of `from` into `arena`, and leaves `from` empty. Pointers into that memory stay valid. */
void arena_adopt(struct arena *arena, struct arena *from);

/* Frees the nodes of a tsearch(3) tree, but not its keys, and sets *tree to NULL. */
void arena_tree_free(void **tree);

#define NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* Like strdup(3), strndup(3) and asprintf(3). Only arena_strdup accepts NULL, and returns NULL for it. */
char *arena_strdup(struct arena *arena, const char *string);
char *arena_strndup(struct arena *arena, const char *string, size_t length) __attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2, 3) __attribute__((returns_nonnull));

/* A growing array; start with `{0}`. Its capacity follows from `count`, so push only to a list that PUSH built. */
#define LIST(type)                                                                                                     \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count;                                                                                                  \
    }

void *arena_grow(struct arena *arena, void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* Appends a zeroed item to `*list`, and returns its address. Earlier items may move. */
#define PUSH(arena, list)                                                                                              \
    ({                                                                                                                 \
        __auto_type list_ = (list);                                                                                    \
        list_->items = arena_grow(arena, list_->items, list_->count, sizeof *list_->items);                            \
        &list_->items[list_->count++];                                                                                 \
    })

/* Loops with `item` pointing at each item. `list` is evaluated many times, so it must not be a call or a literal. */
#define each(item, list) for (__auto_type item = (list).items; item && item < (list).items + (list).count; item++)

#define SORT(list, compare) ((list).count ? qsort((list).items, (list).count, sizeof *(list).items, compare) : (void)0)
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

typedef LIST(const char *) strings;
typedef LIST(size_t) indexes;
