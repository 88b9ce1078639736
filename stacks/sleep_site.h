/* What a stack says about a sleep: in which kind of system call it is, and on whose behalf. */
#pragma once

#include "stacks/stack_store.h"

enum blocking_call {
    CALL_UNKNOWN,
    CALL_SLEEP,
    CALL_FUTEX,
    CALL_FILE_LOCK, /* or a semaphore of System V */
    CALL_POLL,      /* select, poll or epoll, which may wait for anything */
    CALL_SOCKET,
    CALL_PIPE,
    CALL_CHILD,
    CALL_DISK,
};

struct sleep_site {
    enum blocking_call call;
    /* By the names of the functions in the stack: it takes a lock, or it waits for another thread's result or work. */
    bool is_lock, is_hand_over;
    const char *function; /* the innermost of the program's own that has a name; or NULL */
};

/* `stack` may be NULL. Its locations must have been named. */
struct sleep_site sleep_site_of(const struct stack_store *store, const struct stored_stack *stack);
