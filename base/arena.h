/* Memory that is freed all at once, and lists that grow in it. */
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
 * Whatever a function returns through a pointer lives in the arena that it was given. Allocation aborts when memory
 * runs out, so no caller checks; the hook's supervisor turns that into a message and exit 0.
 */
struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
};

/* An arena that is freed at the end of the enclosing scope. */
#define SCOPED_ARENA(name) CLEANUP(arena_free) struct arena name = {0}

/* Zeroed memory. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size) __attribute__((returns_nonnull));
/* Leaves the arena empty and usable. */
void arena_free(struct arena *arena);

/* Moves all that `from` holds into `arena`. */
void arena_adopt(struct arena *arena, struct arena *from);

/* Frees a tree of tsearch(3) whose keys lie in an arena, and leaves it empty. */
void arena_tree_free(void **tree);

#define NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* NULL gives NULL. */
char *arena_strdup(struct arena *arena, const char *string);
char *arena_strndup(struct arena *arena, const char *string, size_t length) __attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2, 3) __attribute__((returns_nonnull));

/* A list's capacity is the next power of two, so only PUSH may allocate its items. Pushing moves them. */
#define LIST(type)                                                                                                     \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count;                                                                                                  \
    }

void *arena_grow(struct arena *arena, void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* Appends a zeroed item and returns its address. */
#define PUSH(arena, list)                                                                                              \
    ({                                                                                                                 \
        __auto_type list_ = (list);                                                                                    \
        list_->items = arena_grow(arena, list_->items, list_->count, sizeof *list_->items);                            \
        &list_->items[list_->count++];                                                                                 \
    })

#define each(item, list) for (__auto_type item = (list).items; item && item < (list).items + (list).count; item++)

#define SORT(list, compare) ((list).count ? qsort((list).items, (list).count, sizeof *(list).items, compare) : (void)0)
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

typedef LIST(const char *) strings;
typedef LIST(size_t) indexes;
