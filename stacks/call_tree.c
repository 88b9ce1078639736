#include "stacks/call_tree.h"

const char *call_tree_name(struct call_tree *tree, const char *name)
{
    void **slot = name ? hash_map_slot(&tree->names, name, strlen(name)) : NULL;

    return slot ? (*slot = *slot ?: arena_strdup(tree->arena, name)) : NULL;
}

struct location *call_tree_location(struct call_tree *tree, struct code_file *file, uint64_t offset)
{
    const uint64_t key[] = {(uintptr_t)file, offset};
    void **slot = hash_map_slot(&tree->locations, key, sizeof key);

    if (!*slot) {
        struct location *location = *slot = NEW(tree->arena, struct location, 1);

        *location = (struct location){file, .offset = offset};
        *PUSH(tree->arena, &file->locations) = location;
    }
    return *slot;
}

struct location *call_tree_named_location(struct call_tree *tree, enum frame_kind kind, const char *name,
                                          const char *object)
{
    const struct frame frame = {kind, call_tree_name(tree, name), .object = call_tree_name(tree, object)};
    const uintptr_t key[] = {kind, (uintptr_t)frame.name, (uintptr_t)frame.object};
    void **slot = hash_map_slot(&tree->locations, key, sizeof key);

    if (!*slot) {
        struct location *location = *slot = NEW(tree->arena, struct location, 1);

        *PUSH(tree->arena, &location->frames) = frame;
    }
    return *slot;
}

/* `key` is a node's caller and location, or a root's command and thread. */
static struct call_node *node_of(struct call_tree *tree, const void *const key[2], struct call_node fresh)
{
    void **slot = hash_map_slot(&tree->nodes, key, 2 * sizeof *key);

    if (!*slot)
        *slot = *PUSH(tree->arena, &tree->all) = arena_copy(tree->arena, &fresh, 1, sizeof fresh);
    return *slot;
}

struct call_node *call_tree_add(struct call_tree *tree, const char *command, const char *thread, location_list stack)
{
    struct call_node *node =
        node_of(tree, (const void *[]){command, thread}, (struct call_node){.command = command, thread});

    for (size_t i = stack.count; i--;)
        node = node_of(tree, (const void *[]){node, stack.items[i]},
                       (struct call_node){node, stack.items[i], command, .thread = thread});
    return node;
}

frame_pointers call_node_frames(struct arena *arena, const struct call_node *node)
{
    frame_pointers frames = {NEW(arena, const struct frame *, MOST_FRAMES), 0};

    for (; node && node->location; node = node->caller) {
        for (size_t i = node->location->frames.count; i-- && frames.count < MOST_FRAMES;) {
            const struct frame *frame = &node->location->frames.items[i];
            const struct frame *callee = frames.count ? frames.items[frames.count - 1] : NULL;

            if (frame->name || !callee || callee->name || !same(callee->object, frame->object))
                frames.items[frames.count++] = frame;
        }
    }
    return frames;
}
