/*
 * The containers that the NRI plugin knows of, and a thread for the work that need not delay any container. The thread
 * starts counting running containers that have no run, and finishes the runs of stopped containers.
 */
#pragma once

#include "base/process.h"
#include "config/config.h"

#include <pthread.h>

struct queued_container;

/* The caller sets the members above the blank line. */
struct container_queue {
    const struct config *config;
    strings prestart; /* the hook's command line */
    int stop_fd;

    pthread_t thread;
    pthread_mutex_t lock;
    int wakeup;
    struct queued_container *pending, **pending_end; /* not yet seen by the thread; guarded by `lock` */
    struct queued_container *known;                  /* used only by the thread */
};

int container_queue_start(struct container_queue *queue, struct error *error);
/* Joins the thread and frees the entries. `stop_fd` must already be readable. */
void container_queue_stop(struct container_queue *queue);

/* Queues a container, unless `pid` has ended. `state` is the OCI state for the hook, and is copied. */
void container_queue_add(struct container_queue *queue, const char *id, pid_t pid, const char *state,
                         bool needs_adopting);
/* Queues the end of a container. Like container_queue_add, it waits only for the lock. */
void container_queue_remove(struct container_queue *queue, const char *id);

/* Runs the hook's prestart with the OCI state `state`, and waits up to a second. Logs a failure. */
void container_queue_call_hook(const struct container_queue *queue, const char *state);
