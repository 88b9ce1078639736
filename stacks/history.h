/* When each of the container's threads slept and who woke it, from the events of bpf/sleeps.bpf.c. */
#pragma once

#include "bpf/sleeps_layout.h"
#include "stacks/stack_store.h"

#define NEVER UINT64_MAX

struct thread_history;

/* Times are on CLOCK_MONOTONIC. */
struct sleep {
    uint64_t start_ns, end_ns;         /* the end is NEVER while the thread sleeps */
    const struct stored_stack *stack;  /* or NULL */
    struct thread_history *waker;      /* NULL unless it is a thread of the container */
    const struct network_reply *reply; /* if a socket woke the thread; else NULL */
    uint8_t context;                   /* an enum wake_context */
    bool waits_for_io, waker_exits;
    bool has_own_stack;    /* the stack is not that of an earlier sleep at the same site */
    bool is_caller_unsure; /* that earlier sleep was much shorter, and so may have had another caller */
};

struct network_reply {
    const char *peer; /* or NULL */
    bool is_unix_socket;
    uint64_t request_ns, reply_ns;                          /* the first is 0 if no request is known */
    const struct stored_stack *request_stack, *sleep_stack; /* each may be NULL */
    pid_t pid;
};

struct timed_stack {
    uint64_t time_ns;
    const struct stored_stack *stack;
};

struct thread_history {
    pid_t pid; /* of its process; 0 until that is known */
    const char *name;
    uint64_t started_ns, ended_ns; /* 0 and NEVER if that was outside the recording */
    struct thread_history *creator;
    LIST(struct sleep) sleeps;
    LIST(struct timed_stack) cpu_samples;
    struct thread_history *helpers[8]; /* the threads that it has started or woken last */
    size_t helper_count;
    struct site *site; /* of its present sleep */
};

/* Start with HISTORY. */
struct history {
    struct stack_store *store;
    struct hash_map by_id, sites;
    LIST(struct thread_history *) threads;
    LIST(const struct network_reply *) replies; /* those with a request, in the order of time */
    size_t size;                                /* how many sleeps and samples it holds */
};

#define HISTORY(stack_store)                                                                                           \
    ((struct history){stack_store, HASH_MAP((stack_store)->arena), .sites = HASH_MAP((stack_store)->arena)})

/* The thread that has this id now. Never NULL. */
struct thread_history *history_thread(struct history *history, pid_t tid);
/* These take what has happened, in the order of time. */
void history_fork(struct history *history, pid_t tid, pid_t creator, uint64_t time_ns);
void history_exit(struct history *history, pid_t tid, uint64_t time_ns);
void history_cpu_sample(struct history *history, pid_t tid, struct timed_stack sample);
/* `stack` is NULL if the event has none. */
void history_add_event(struct history *history, const struct sleep_event *event, struct timed_stack at);
