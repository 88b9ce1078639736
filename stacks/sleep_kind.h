/* What a sleep waited for, from its stack and from how it ended. */
#pragma once

#include "stacks/sleep_site.h"
#include "stacks/thread_histories.h"

/* SLEEP_LOCK stands for every futex that another thread ended; sleep_role tells which of those are locks. */
enum sleep_kind sleep_kind_of(const struct sleep *sleep, const struct sleep_site *site);

/* How a sleep that another thread ended relates to what that thread did meanwhile. */
enum sleep_role {
    ROLE_CAUSE,     /* a lock or the network: the sleep is the cause, whatever the other thread did */
    ROLE_IF_BUSY,   /* a pipe, a child, or a futex of unknown use: it is the cause only while the other thread runs */
    ROLE_HAND_OVER, /* a join, a future or a queue: the other thread's time stands for it */
};

enum sleep_role sleep_role_of(const struct thread_history *thread, const struct sleep *sleep,
                              const struct sleep_site *site);
