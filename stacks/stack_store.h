/* The different stacks that have been seen, and the places in the code through which they pass. */
#pragma once

#include "model/stacks.h"
#include "stacks/code_files.h"
#include "symbols/protocol.h"

/* What a sample weighs. */
enum weight { WEIGHT_CPU_TIME, WEIGHT_EVENT, WEIGHT_COUNT };

/* One instruction in a file, a function of the kernel, or a FRAME_UNKNOWN. */
struct location {
    struct code_file *file; /* NULL for the last two */
    uint64_t offset;        /* in the file; in JIT code, the address */
    struct unwind_rule rule;
    bool has_rule;
    uint32_t index;    /* in the store's `locations` */
    frame_list frames; /* with the inlined functions, the outermost first; in a file, empty until it has been named */
};

typedef LIST(struct location *) location_list;

struct stored_stack {
    const char *command, *thread;
    const uint32_t *locations; /* their indexes, the innermost first */
    size_t depth;
    uint64_t weights[WEIGHT_COUNT]; /* of the samples with exactly this stack */
};

/* Start with STACK_STORE. All that the functions below return lives in its arena. */
struct stack_store {
    struct arena *arena;
    struct hash_map by_place, by_locations, names;
    location_list locations;
    LIST(struct stored_stack *) all;
    size_t bytes; /* roughly how much memory the stacks and locations take */
};

#define STACK_STORE(in) ((struct stack_store){in, HASH_MAP(in), HASH_MAP(in), .names = HASH_MAP(in)})

/* A copy of `name` that is the same pointer for equal names. */
const char *stack_store_name(struct stack_store *store, const char *name);
struct location *stack_store_location(struct stack_store *store, struct code_file *file, uint64_t offset);
/* The location of a function of the kernel, or of a FRAME_UNKNOWN. `name` may be NULL. */
struct location *stack_store_named_location(struct stack_store *store, enum frame_kind kind, const char *name,
                                            const char *object);
/* `stack` has the innermost location first, and at most MOST_FRAMES + 1. The two names come from stack_store_name. */
struct stored_stack *stack_store_add(struct stack_store *store, const char *command, const char *thread,
                                     location_list stack);

typedef LIST(const struct frame *) frame_pointers;
/*
 * At most MOST_FRAMES frames of a stack, the innermost first; none for NULL. Adjacent frames of one file without a name
 * become one. The locations must have been named.
 */
frame_pointers stored_stack_frames(struct arena *arena, const struct stack_store *store,
                                   const struct stored_stack *stack);
