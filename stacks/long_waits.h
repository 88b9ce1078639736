/* Recognises one wait that consists of several sleeps: attempts that timed out, joins in a row, or polling. */
#pragma once

#include "stacks/sleep_kind.h"

/* When the wait began that `sleep` ends, which has a waker. The search goes back no further than `from_ns`. */
uint64_t start_of_wait(struct sleep_sites *sites, const struct thread_history *thread, const struct sleep *sleep,
                       uint64_t from_ns);

struct polling {
    const struct thread_history *polled; /* NULL if the sleep is no end of polling */
    uint64_t start_ns;
};

/*
 * A thread that polls for another thread's result is not woken by that thread. But it has started or woken the other,
 * and has slept again and again in one place until the other finished. `last` is a sleep that has timed out.
 */
struct polling polling_until(struct sleep_sites *sites, const struct thread_history *thread, const struct sleep *last,
                             uint64_t from_ns);
