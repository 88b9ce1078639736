#include "stacks/stack_rows.h"

/* Of the text of the whole stacks together. A report stores each frame only once, and so is far smaller. */
enum { MOST_TEXT = 8 << 20 };

struct stack {
    const struct call_node *node; /* one of those that have these frames */
    uint64_t weight;
};

struct stack_list {
    struct arena *arena;
    struct hash_map by_frames;
    LIST(struct stack *) all;
};

static frame_pointers shortened(struct arena *arena, frame_pointers whole)
{
    static const struct frame left_out = {FRAME_UNKNOWN, .object = "callers left out"};
    frame_pointers kept = {0};

    each (frame, whole) {
        if (frame == whole.items || (*frame)->kind == FRAME_OWN)
            *PUSH(arena, &kept) = *frame;
        if ((*frame)->kind == FRAME_OWN)
            break;
    }
    *PUSH(arena, &kept) = &left_out;
    return kept;
}

static frame_pointers frames_of(struct arena *arena, const struct call_node *node, bool is_whole)
{
    return is_whole ? call_node_frames(arena, node) : shortened(arena, call_node_frames(arena, node));
}

/* Stacks at different addresses of the same functions become one. Equal strings are the same pointer. */
static void add_stack(struct stack_list *list, const struct call_node *node, uint64_t weight, bool is_whole)
{
    SCOPED_ARENA(scratch);
    const frame_pointers frames = frames_of(&scratch, node, is_whole);
    uint64_t hash = hash_bytes(HASH_SEED, (const void *[]){node->command, node->thread}, 2 * sizeof(void *));

    each (frame, frames)
        hash =
            hash_bytes(hash, (const void *[]){(*frame)->name, (*frame)->object, (*frame)->source}, 3 * sizeof(void *));

    void **slot = hash_map_slot(&list->by_frames, &hash, sizeof hash);
    if (!*slot)
        *slot = *PUSH(list->arena, &list->all) =
            arena_copy(list->arena, &(struct stack){node, 0}, 1, sizeof(struct stack));
    ((struct stack *)*slot)->weight += weight;
}

static int compare_weights(const void *a, const void *b)
{
    return ORDER((*(struct stack *const *)b)->weight, (*(struct stack *const *)a)->weight);
}

/* Returns the length of the row's text. */
static size_t add_row(struct arena *arena, struct table *table, const struct stack *stack, bool is_whole,
                      const char *event)
{
    SCOPED_ARENA(scratch);
    const frame_pointers frames = frames_of(&scratch, stack->node, is_whole);
    struct text text = {.arena = &scratch};

    for (size_t i = frames.count; i--;)
        stack_append(&text, frames.items[i]);
    table_add_row(
        arena, table,
        (struct table_row){{stack->node->command, stack->node->thread, text_string(&text), event}, stack->weight});
    return text.length;
}

uint64_t stack_rows_add(struct arena *arena, const struct call_tree *tree, enum weight weight, const char *event,
                        struct table *table)
{
    SCOPED_ARENA(scratch);
    struct stack_list whole = {&scratch, .by_frames = HASH_MAP(&scratch)}, small = whole;
    size_t text_length = 0;
    uint64_t shortened_weight = 0;

    each (node, tree->all)
        if ((*node)->weights[weight])
            add_stack(&whole, *node, (*node)->weights[weight], true);
    SORT(whole.all, compare_weights);
    each (stack, whole.all) {
        if (table->rows.count < table->type.most_rows / 2 && text_length < MOST_TEXT) {
            text_length += add_row(arena, table, *stack, true, event);
            continue;
        }
        add_stack(&small, (*stack)->node, (*stack)->weight, false);
        shortened_weight += (*stack)->weight;
    }
    each (stack, small.all)
        add_row(arena, table, *stack, false, event);
    *table = table_ranked(arena, table);
    return shortened_weight;
}
