/*
 * The containers that the NRI plugin has heard of. A thread of its own does what no container need wait for: it adopts
 * those that ran already or have lost their run, and finishes the runs of those that have stopped.
 */
#pragma once

#include "base/process.h"
#include "config/config.h"

#include <pthread.h>

struct roster_entry;

struct roster {
    const struct config *config;
    strings prestart; /* the hook's command line */
    int stop_fd;

    pthread_t thread;
    pthread_mutex_t lock;
    int wakeup;
    struct roster_entry *news, **news_end; /* in order; under the lock */
    struct roster_entry *known;            /* the thread's own */
};

int roster_start(struct roster *roster, struct error *error);
/* Once `stop_fd` is readable. */
void roster_stop(struct roster *roster);

/* `state` is the JSON with which the hook adopts it. Neither of these two waits for more than the lock. */
void roster_add(struct roster *roster, const char *id, pid_t pid, const char *state, bool needs_adopting);
void roster_remove(struct roster *roster, const char *id);

/* Runs the hook for a container, and waits for it. A failure is logged. */
void roster_call_hook(const struct roster *roster, const char *state);
