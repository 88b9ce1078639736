#include "stacks/stack_rows.h"

/* Of the text of all rows together. A report stores each frame only once, and so is far smaller. */
enum { MOST_TEXT = 12 << 20 };

/* The stored stacks that pass through the same functions. */
struct named_stack {
    const struct stored_stack *stored; /* one of them */
    const struct frame *innermost;
    size_t text_length;
    uint64_t weight, kept_weight;
};

typedef LIST(struct named_stack *) named_list;

/* Equal strings are the same pointer. */
static named_list merge_by_names(struct arena *arena, const struct stack_store *store, enum weight weight)
{
    struct hash_map by_frames = HASH_MAP(arena);
    named_list stacks = {0};

    each (item, store->all) {
        SCOPED_ARENA(scratch);
        const struct stored_stack *stored = *item;
        const frame_pointers frames = stored_stack_frames(&scratch, store, stored->weights[weight] ? stored : NULL);
        struct named_stack fresh = {stored, .innermost = frames.items[0]};
        uint64_t hash = hash_bytes(HASH_SEED, (const void *[]){stored->command, stored->thread}, 2 * sizeof(void *));

        if (!frames.count)
            continue;
        each (pointer, frames) {
            const struct frame *frame = *pointer;

            hash = hash_bytes(hash, (const void *[]){frame->name, frame->object, frame->source}, 3 * sizeof(void *));
            fresh.text_length +=
                strlen(frame->name ?: "") + strlen(frame->object) + strlen(frame->source ?: "") + strlen("0\t\t\n");
        }

        void **slot = hash_map_slot(&by_frames, &hash, sizeof hash);
        if (!*slot)
            *slot = *PUSH(arena, &stacks) = arena_copy(arena, &fresh, 1, sizeof fresh);
        ((struct named_stack *)*slot)->weight += stored->weights[weight];
    }
    return stacks;
}

static int compare_innermost(const void *left, const void *right)
{
    const struct named_stack *a = *(struct named_stack *const *)left, *b = *(struct named_stack *const *)right;

    return strcmp(a->stored->thread, b->stored->thread)
               ?: strcmp(a->innermost->name ?: a->innermost->object, b->innermost->name ?: b->innermost->object);
}

/*
 * Systematic sampling: of the stacks below `least_weight`, one is kept for each such amount of their weight. Returns
 * whether the kept stacks fit.
 */
static bool keep_sample(named_list stacks, uint64_t least_weight, size_t most_rows, size_t most_text)
{
    uint64_t gathered = least_weight / 2;
    size_t rows = 0, text_length = 0;

    each (item, stacks) {
        struct named_stack *stack = *item;

        stack->kept_weight = stack->weight;
        if (stack->weight < least_weight) {
            gathered += stack->weight;
            stack->kept_weight = gathered >= least_weight ? least_weight : 0;
            gathered -= stack->kept_weight;
        }
        rows += stack->kept_weight > 0;
        text_length += stack->kept_weight ? stack->text_length : 0;
    }
    return rows <= most_rows && text_length <= most_text;
}

static void add_row(struct arena *arena, const struct stack_store *store, const struct named_stack *stack,
                    const char *event, struct table *table)
{
    SCOPED_ARENA(scratch);
    const frame_pointers frames = stored_stack_frames(&scratch, store, stack->stored);
    struct text text = {.arena = &scratch};

    for (size_t i = frames.count; i--;)
        stack_append(&text, frames.items[i]);
    table_add_row(
        arena, table,
        (struct table_row){{stack->stored->command, stack->stored->thread, text.bytes, event}, stack->kept_weight});
}

bool stack_rows_add(struct arena *arena, const struct stack_store *store, enum weight weight, const char *event,
                    size_t runs, struct table *table)
{
    SCOPED_ARENA(scratch);
    named_list stacks = merge_by_names(&scratch, store, weight);
    uint64_t least_weight = 0;

    /* In this order, each thread's and each innermost function's total stays nearly exact. */
    SORT(stacks, compare_innermost);
    while (!keep_sample(stacks, least_weight, table->type.most_rows / runs, MOST_TEXT / runs))
        least_weight += least_weight / 8 + 1;
    each (stack, stacks)
        if ((*stack)->kept_weight)
            add_row(arena, store, *stack, event, table);
    return least_weight > 0;
}
