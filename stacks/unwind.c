#include "stacks/unwind.h"

/* On arm64, the bits above these may hold a signature of a return address. */
#define ADDRESS_BITS ((UINT64_C(1) << 48) - 1)

struct cursor {
    const struct user_state *state;
    uint64_t pc, stack_pointer, frame_pointer;
    bool is_innermost; /* only there are the other registers known */
};

static bool read_stack(const struct user_state *state, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - state->registers[REGISTER_STACK_POINTER];

    if (offset >= state->stack_size || state->stack_size - offset < sizeof *word)
        return false;
    memcpy(word, state->stack + offset, sizeof *word);
    return true;
}

static bool apply(const struct cursor *cursor, uint64_t cfa, struct register_rule rule, uint64_t *value)
{
    if (rule.base == BASE_CFA)
        *value = cfa;
    else if (rule.base == REGISTER_STACK_POINTER)
        *value = cursor->stack_pointer;
    else if (rule.base == REGISTER_FRAME_POINTER)
        *value = cursor->frame_pointer;
    else if (rule.base < REGISTER_COUNT && cursor->is_innermost)
        *value = cursor->state->registers[rule.base];
    else
        return false;
    *value += (uint64_t)rule.offset;
    if (rule.is_saved && !read_stack(cursor->state, *value, value))
        return false;
    *value += (uint64_t)rule.addend;
    return true;
}

/* Moves the cursor to the caller's frame, or returns false. */
static bool step(struct cursor *cursor, const struct unwind_rule *rule)
{
    struct cursor caller = {cursor->state, .pc = 0};

    if (!apply(cursor, 0, rule->cfa, &caller.stack_pointer) ||
        !apply(cursor, caller.stack_pointer, rule->return_address, &caller.pc) ||
        caller.stack_pointer < cursor->stack_pointer + !cursor->is_innermost)
        return false;
    /*
     * In a function's last instructions, a rule may still point below the stack pointer for a register that is
     * restored.
     */
    if (!apply(cursor, caller.stack_pointer, rule->frame_pointer, &caller.frame_pointer))
        caller.frame_pointer = cursor->frame_pointer;
    caller.pc &= ADDRESS_BITS;
    *cursor = caller;
    return true;
}

/* For code without unwind data. */
static const struct unwind_rule *usual_rule(const struct sampled_process *process, const struct location *location,
                                            const struct cursor *cursor)
{
    static const struct unwind_rule by_frame_pointer = {
        RULE_CALLED, {16, .base = REGISTER_FRAME_POINTER}, {-8, .base = BASE_CFA, true}, {-16, .base = BASE_CFA, true}};
    /* The code that Python makes for each function has a frame of 16 bytes, and on x86-64 may keep no frame pointer. */
    static const struct unwind_rule python_trampoline = {RULE_CALLED,
                                                         {16, .base = REGISTER_STACK_POINTER},
                                                         {-8, .base = BASE_CFA, true},
                                                         {.base = REGISTER_FRAME_POINTER}};

    if (location->file->is_jit && process->runs_python && cursor->frame_pointer != cursor->stack_pointer)
        return &python_trampoline;
    return &by_frame_pointer;
}

static struct location *locate(struct stack_store *store, const struct sampled_process *process, uint64_t address)
{
    const struct mapping *mapping = process_mapping(process, address);

    if (!mapping || (!mapping->file && !process->jit))
        return NULL;
    return mapping->file ? stack_store_location(store, mapping->file, address - mapping->start + mapping->offset)
                         : stack_store_location(store, process->jit, address);
}

bool unwind(struct symbolizer *symbolizer, const struct sampled_process *process, const struct user_state *state,
            location_list *stack)
{
    const uint64_t *registers = state->registers;
    struct cursor cursor = {state, registers[REGISTER_PC], registers[REGISTER_STACK_POINTER],
                            registers[REGISTER_FRAME_POINTER], true};

    /* A return address lies after its call, which may be the last instruction of a function. */
    for (bool is_return_address = false; stack->count < MOST_FRAMES;) {
        struct location *location = locate(symbolizer->store, process, cursor.pc - is_return_address);

        if (!location)
            return !cursor.pc;
        stack->items[stack->count++] = location;

        const struct unwind_rule *rule =
            location->file->is_jit ? &location->rule : symbolizer_rule(symbolizer, location);
        if (rule->kind == RULE_OUTERMOST)
            return true;
        if (!step(&cursor, rule->kind == RULE_NONE ? usual_rule(process, location, &cursor) : rule))
            return false;
        is_return_address = rule->kind != RULE_SIGNAL_FRAME;
    }
    return false;
}
