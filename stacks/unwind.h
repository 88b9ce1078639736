/* Finds the callers in a copy of a thread's stack: by the symbolizer's rules, and else by frame pointers. */
#pragma once

#include "stacks/processes.h"
#include "stacks/symbolizer.h"

/* A thread's user registers, and the top of its stack. */
struct user_state {
    uint64_t registers[REGISTER_COUNT];
    const char *stack; /* from the stack pointer up */
    size_t stack_size;
};

/*
 * Appends the thread's locations to `stack`, the innermost first, until that has MOST_FRAMES; it must have room for so
 * many. Returns whether the outermost frame was reached.
 */
bool unwind(struct symbolizer *symbolizer, const struct sampled_process *process, const struct user_state *state,
            location_list *stack);
