#include "analysis/functions.h"

#include "model/number.h"

/*
 * Two builds differ in their lines, and perhaps in the names of their files and the versions of their libraries. So
 * code without a name is matched by being the program's own, or by its library's name up to ".so".
 */
static const char *key_of(struct arena *arena, const struct frame *frame)
{
    const char *suffix = strstr(frame->object, ".so");

    if (frame->name)
        return arena_printf(arena, "%d %s", frame->kind, frame->name);
    if (frame->kind == FRAME_OWN)
        return "";
    return arena_printf(arena, "%d[%.*s", frame->kind,
                        (int)(suffix ? (size_t)(suffix - frame->object) : strlen(frame->object)), frame->object);
}

const struct function *stack_set_find(const struct stack_set *set, const struct frame *frame)
{
    SCOPED_ARENA(scratch);
    const char *key = key_of(&scratch, frame);

    return hash_map_get(&set->by_name, key, strlen(key));
}

/* One line of a stack's text. Each different line is parsed once. */
struct parsed_frame {
    struct frame frame;
    struct function *function;
};

static const struct parsed_frame *parse_frame(struct arena *arena, struct stack_set *set, struct hash_map *parsed,
                                              const char *line, size_t length)
{
    void **slot = hash_map_slot(parsed, line, length);

    if (*slot)
        return *slot;

    struct parsed_frame *result = *slot = NEW(arena, struct parsed_frame, 1);
    result->frame = *stack_frames(arena, arena_strndup(arena, line, length)).items;

    const char *key = key_of(arena, &result->frame);
    slot = hash_map_slot(&set->by_name, key, strlen(key));
    if (!*slot) {
        const struct function fresh = {result->frame, .index = set->functions.count};

        *slot = *PUSH(arena, &set->functions) = arena_copy(arena, &fresh, 1, sizeof fresh);
    }
    result->function = *slot;
    return result;
}

/* The row for all other stacks has no frames. */
static const char *text_of(struct arena *arena, const struct table_row *row)
{
    struct text text = {.arena = arena};

    if (row->cells[STACK_FRAMES] && *row->cells[STACK_FRAMES])
        return row->cells[STACK_FRAMES];
    stack_append(&text, &(struct frame){FRAME_UNKNOWN, .object = "all other stacks"});
    return text.bytes;
}

static void add_stack(struct arena *arena, struct stack_set *set, struct hash_map *parsed, const struct table_row *row,
                      unsigned table)
{
    struct call_stack stack = {row->cells[STACK_COMMAND], row->cells[STACK_THREAD], .owner = SIZE_MAX, table,
                               (double)row->value};
    const void *mark = arena_alloc(arena, 1, 1);

    for (const char *line = text_of(arena, row), *end; (end = strchr(line, '\n')); line = end + 1) {
        const struct parsed_frame *frame = parse_frame(arena, set, parsed, line, (size_t)(end + 1 - line));
        struct function *function = frame->function;

        if (frame->frame.kind == FRAME_OWN && frame->frame.name)
            stack.owner = stack.functions.count;
        *PUSH(arena, &stack.functions) = function;
        /* A recursive function counts once. */
        function->total[table] += function->last_stack == mark ? 0 : stack.weight;
        function->last_stack = mark;
        if (stack.weight > function->heaviest) {
            function->heaviest = stack.weight;
            function->frame = frame->frame;
        }
    }
    if (!stack.functions.count)
        return;
    stack.owner = MIN(stack.owner, stack.functions.count);
    stack.functions.items[stack.functions.count - 1]->self[table] += stack.weight;
    if (stack_owner(&stack))
        stack_owner(&stack)->owned[table] += stack.weight;
    set->totals[table] += stack.weight;
    *PUSH(arena, &set->stacks) = stack;
}

struct stack_set stack_set_of(struct arena *arena, const struct table *first, const struct table *second)
{
    const struct table *const tables[] = {first, second};
    struct stack_set set = {.by_name.arena = arena};
    struct hash_map parsed = {.arena = arena};

    for (unsigned table = 0; table < LENGTH(tables); table++) {
        /* Where a function is in both tables, the second says where it is defined. */
        each (function, set.functions)
            (*function)->heaviest = 0;
        for (size_t i = 0; tables[table] && i < tables[table]->rows.count; i++)
            add_stack(arena, &set, &parsed, &tables[table]->rows.items[i], table);
    }
    return set;
}

static int compare_self(const void *left, const void *right, void *context)
{
    const struct function *a = *(struct function *const *)left, *b = *(struct function *const *)right;
    unsigned table = *(const unsigned *)context;

    return ORDER(b->self[table], a->self[table]) ?: ORDER(b->total[table], a->total[table]) ?: ORDER(a->index, b->index);
}

/* An own function comes first by what it owns, and then by its total. */
static int compare_owned(const void *left, const void *right, void *context)
{
    const struct function *a = *(struct function *const *)left, *b = *(struct function *const *)right;
    unsigned table = *(const unsigned *)context;

    return ORDER(b->owned[table], a->owned[table]) ?: ORDER(b->total[table], a->total[table]) ?: ORDER(a->index, b->index);
}

function_list stack_set_top(struct arena *arena, const struct stack_set *set, unsigned table, size_t most)
{
    function_list all = {arena_copy(arena, set->functions.items, set->functions.count, sizeof *all.items),
                         set->functions.count};
    function_list top = {0};
    bool *is_taken = NEW(arena, bool, all.count);

    qsort_r(all.items, all.count, sizeof *all.items, compare_owned, &table);
    each (function, all)
        if ((*function)->frame.kind == FRAME_OWN && (*function)->frame.name && (*function)->total[table] > 0 &&
            top.count < most / 2)
            is_taken[(*PUSH(arena, &top) = *function)->index] = true;
    qsort_r(all.items, all.count, sizeof *all.items, compare_self, &table);
    each (function, all)
        if (!is_taken[(*function)->index] && (*function)->total[table] > 0 && top.count < most)
            *PUSH(arena, &top) = *function;
    if (top.count)
        qsort_r(top.items, top.count, sizeof *top.items, compare_self, &table);
    return top;
}

struct table functions_as_table(struct arena *arena, const struct table *stacks)
{
    const struct stack_set set = stack_set_of(arena, stacks, NULL);
    struct table table = {{"functions",
                           stacks_event(stacks) ? "function_events" : "function",
                           stacks->type.title,
                           {"name"},
                           stacks->type.value_name,
                           stacks->type.unit,
                           .most_rows = MOST_LISTED_FUNCTIONS},
                          stacks->status,
                          .reason = stacks->reason};

    each (function, set.functions)
        table_add_row(arena, &table,
                      (struct table_row){{frame_label(arena, &(*function)->frame)}, count_round((*function)->self[0])});
    return table;
}
