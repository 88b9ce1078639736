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
    const char *asked_peer; /* to which the thread had just sent a request that was not answered yet; or NULL */
    uint8_t context;        /* an enum wake_context */
    bool has_asked;         /* as for `asked_peer`, but also if the socket has no one peer */
    bool waits_for_io, waker_exits;
    bool has_own_stack;    /* the stack is not that of an earlier sleep at the same site */
    bool is_caller_unsure; /* that earlier sleep was much shorter, and so may have had another caller */
    bool is_wake_missed;   /* the end is when the thread was next seen to run, and the cause is not known */
};

struct network_reply {
    const char *peer;                                       /* or NULL */
    uint64_t request_ns, reply_ns;                          /* the first is 0 if no request is known */
    const struct stored_stack *request_stack, *sleep_stack; /* each may be NULL */
    const struct thread_history *thread;                    /* that it woke; or else that sent the request */
};

struct timed_stack {
    uint64_t time_ns;
    const struct stored_stack *stack;
};

struct thread_history {
    pid_t tid, pid; /* the second is 0 until it is known */
    const char *name;
    uint64_t started_ns, ended_ns; /* 0 and NEVER if that was outside the recording */
    struct thread_history *creator;
    LIST(struct sleep) sleeps;
    LIST(struct timed_stack) cpu_samples;
    LIST(struct thread_history *) helpers; /* threads that it has started or woken */
    struct site *site;                     /* of its present sleep */
    bool is_woken_early;                   /* a wake came while it was running, and no sleep has ended since */
};

/* Start with HISTORY. */
struct thread_histories {
    struct stack_store *store;
    struct hash_map by_id, sites;
    LIST(struct thread_history *) threads;
    LIST(const struct network_reply *) replies; /* those with a request, in the order of time */
    size_t size;                                /* how many sleeps and samples it holds */
};

#define HISTORY(stack_store)                                                                                           \
    ((struct thread_histories){stack_store, HASH_MAP((stack_store)->arena), .sites = HASH_MAP((stack_store)->arena)})

/* The thread that has this id now. Never NULL. */
struct thread_history *history_thread(struct thread_histories *history, pid_t tid);
/* These take what has happened, in the order of time. */
void history_fork(struct thread_histories *history, pid_t tid, pid_t creator, uint64_t time_ns);
void history_exit(struct thread_histories *history, pid_t tid, uint64_t time_ns);
void history_cpu_sample(struct thread_histories *history, pid_t tid, struct timed_stack sample);
/* `stack` is NULL if the event has none. */
void history_add_event(struct thread_histories *history, const struct sleep_event *event, struct timed_stack at);

/* How many items of a list that is sorted by the time `member` come before `time_ns`. */
#define COUNT_BEFORE(list, member, time_ns)                                                                            \
    ({                                                                                                                 \
        size_t low_ = 0, high_ = (list).count;                                                                         \
        while (low_ < high_) {                                                                                         \
            size_t middle_ = (low_ + high_) / 2;                                                                       \
            if ((list).items[middle_] member < (time_ns))                                                              \
                low_ = middle_ + 1;                                                                                    \
            else                                                                                                       \
                high_ = middle_;                                                                                       \
        }                                                                                                              \
        low_;                                                                                                          \
    })

/* The thread's last sleep that starts before `time_ns`; or NULL. */
const struct sleep *sleep_before(const struct thread_history *thread, uint64_t time_ns);
/* NULL for the thread's first sleep, and for NULL. */
const struct sleep *previous_sleep(const struct thread_history *thread, const struct sleep *sleep);

static inline bool sleep_has_timed_out(const struct sleep *sleep)
{
    return sleep->end_ns != NEVER && sleep->context == WOKEN_BY_TIMER;
}

static inline bool sleep_may_have_timed_out(const struct sleep *sleep)
{
    return sleep_has_timed_out(sleep) || sleep->is_wake_missed;
}
