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
    bool is_plain_poll;   /* in poll(2), with which libraries wait for one socket */
    bool lacks_names;     /* the code that slept has no names, so it may be either */
    const char *function; /* the innermost of the program's own that has a name; or NULL */
};

/* Start with SLEEP_SITES. */
struct sleep_sites {
    const struct stack_store *store;
    struct hash_map by_stack;
};

#define SLEEP_SITES(arena, stack_store) ((struct sleep_sites){stack_store, HASH_MAP(arena)})

/* Never NULL, although `stack` may be. Its locations must have been named. */
const struct sleep_site *sleep_site_of(struct sleep_sites *sites, const struct stored_stack *stack);
