#include "stacks/stack_store.h"

const char *stack_store_name(struct stack_store *store, const char *name)
{
    void **slot = name ? hash_map_slot(&store->names, name, strlen(name)) : NULL;

    return slot ? (*slot = *slot ?: arena_strdup(store->arena, name)) : NULL;
}

/* What an entry takes in a hash map and in a list, with the room that those leave unused as they grow. */
enum { ENTRY_BYTES = 128 };

static struct location *add_location(struct stack_store *store, struct code_file *file, uint64_t offset)
{
    const struct location location = {file, offset, .index = (uint32_t)store->locations.count};

    store->bytes += sizeof location + ENTRY_BYTES;
    return *PUSH(store->arena, &store->locations) = arena_copy(store->arena, &location, 1, sizeof location);
}

struct location *stack_store_location(struct stack_store *store, struct code_file *file, uint64_t offset)
{
    const uint64_t key[] = {(uintptr_t)file, offset};
    void **slot = hash_map_slot(&store->by_place, key, sizeof key);

    if (!*slot)
        *slot = *PUSH(store->arena, &file->locations) = add_location(store, file, offset);
    return *slot;
}

struct location *stack_store_named_location(struct stack_store *store, enum frame_kind kind, const char *name,
                                            const char *object)
{
    const struct frame frame = {kind, stack_store_name(store, name), .object = stack_store_name(store, object)};
    const uintptr_t key[] = {kind, (uintptr_t)frame.name, (uintptr_t)frame.object};
    void **slot = hash_map_slot(&store->by_place, key, sizeof key);

    if (!*slot) {
        struct location *location = *slot = add_location(store, NULL, 0);

        *PUSH(store->arena, &location->frames) = frame;
    }
    return *slot;
}

struct stored_stack *stack_store_add(struct stack_store *store, const char *command, const char *thread,
                                     location_list stack)
{
    struct key {
        const char *command, *thread;
        uint32_t locations[MOST_FRAMES + 1];
    } key;
    size_t size = offsetof(struct key, locations) + stack.count * sizeof *key.locations;

    key.command = command;
    key.thread = thread;
    for (size_t i = 0; i < stack.count; i++)
        key.locations[i] = stack.items[i]->index;

    void **slot = hash_map_slot(&store->by_locations, &key, size);
    if (!*slot) {
        const void *locations = (const char *)hash_map_key(slot) + offsetof(struct key, locations);
        const struct stored_stack fresh = {command, thread, locations, .depth = stack.count};

        *slot = *PUSH(store->arena, &store->all) = arena_copy(store->arena, &fresh, 1, sizeof fresh);
        store->bytes += size + sizeof fresh + ENTRY_BYTES;
    }
    return *slot;
}

frame_pointers stored_stack_frames(struct arena *arena, const struct stack_store *store,
                                   const struct stored_stack *stack)
{
    frame_pointers frames = {NEW(arena, const struct frame *, MOST_FRAMES), 0};

    for (size_t depth = 0; stack && depth < stack->depth; depth++) {
        const frame_list inlined = store->locations.items[stack->locations[depth]]->frames;

        for (size_t i = inlined.count; i-- && frames.count < MOST_FRAMES;) {
            const struct frame *frame = &inlined.items[i],
                               *callee = frames.count ? frames.items[frames.count - 1] : NULL;

            if (frame->name || !callee || callee->name || !same(callee->object, frame->object))
                frames.items[frames.count++] = frame;
        }
    }
    return frames;
}
