/* Reports each skipped run as a Kubernetes Event on its pod, where the pod's owner will look. Thread-safe. */
#pragma once

#include "model/report.h"
#include "node/api.h"

#include <pthread.h>

enum { MOST_PENDING_EVENTS = 32, REMEMBERED_EVENTS = 256 };

struct pod_event {
    uint64_t key; /* a hash of the pod, the container and the reason */
    char namespace[64], pod[254], uid[64], message[768];
};

/* The caller sets `api` and initializes `lock`. */
struct events {
    const struct api *api;
    pthread_mutex_t lock;
    struct pod_event pending[MOST_PENDING_EVENTS];
    size_t pending_count;
    struct {
        uint64_t key, added_ns;
    } recent[REMEMBERED_EVENTS]; /* a ring */
    size_t added;
    uint64_t rate_limit_ns; /* each Event adds 10 s; none is sent that would put this over 100 s ahead */
};

/* Queues an Event, unless the run has no pod, the queue is full, or the same Event was queued in the last 30 min. */
void events_add(struct events *events, const struct report *skipped);
/* Sends the queued Events that the rate limit allows. An Event that fails is logged and dropped. */
void events_send(struct events *events);
