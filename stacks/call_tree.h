/* The stacks that have been seen, as a tree of places in the code with a root for each name of a thread. */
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
    frame_list frames; /* with the inlined functions, the outermost first; in a file, empty until it has been named */
};

typedef LIST(struct location *) location_list;

/* A stack: its innermost location, and the stack that called that. */
struct call_node {
    const struct call_node *caller;  /* NULL at a root */
    const struct location *location; /* NULL at a root */
    const char *command, *thread;
    uint64_t weights[WEIGHT_COUNT]; /* of the samples with exactly this stack */
};

/* Start with CALL_TREE. All that the functions below return lives in its arena. */
struct call_tree {
    struct arena *arena;
    struct hash_map locations, nodes, names;
    LIST(struct call_node *) all;
};

#define CALL_TREE(in) ((struct call_tree){in, HASH_MAP(in), HASH_MAP(in), HASH_MAP(in), {0}})

/* A copy of `name` that is the same pointer for equal names. */
const char *call_tree_name(struct call_tree *tree, const char *name);
struct location *call_tree_location(struct call_tree *tree, struct code_file *file, uint64_t offset);
/* The location of a function of the kernel, or of a FRAME_UNKNOWN. `name` may be NULL. */
struct location *call_tree_named_location(struct call_tree *tree, enum frame_kind kind, const char *name,
                                          const char *object);
/* The node of a stack, given with the innermost location first. `command` and `thread` come from call_tree_name. */
struct call_node *call_tree_add(struct call_tree *tree, const char *command, const char *thread, location_list stack);
/* At most MOST_FRAMES frames of a stack, the innermost first. Adjacent frames of one file without a name become one. */
typedef LIST(const struct frame *) frame_pointers;
frame_pointers call_node_frames(struct arena *arena, const struct call_node *node);
