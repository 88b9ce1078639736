/* A skipped run becomes an Event on its pod, where its owner looks. Any thread may add one. */
#pragma once

#include "model/report.h"
#include "node/api.h"

#include <pthread.h>

enum { MOST_PENDING_EVENTS = 32, REMEMBERED_EVENTS = 256 };

struct pod_event {
    uint64_t key; /* the same for one container of one pod, and one reason */
    char namespace[64], pod[254], uid[64], message[768];
};

/* Start with the api, and the lock initialized. */
struct events {
    const struct api *api;
    pthread_mutex_t lock;
    struct pod_event pending[MOST_PENDING_EVENTS];
    size_t pending_count;
    struct {
        uint64_t key, added_ns;
    } recent[REMEMBERED_EVENTS]; /* a ring */
    size_t added;
    uint64_t spent_until_ns; /* each Event moves this on, and none is sent while it is far ahead */
};

void events_add(struct events *events, const struct report *skipped);
/* Sends what the rate allows. One that fails is logged, and not sent again. */
void events_send(struct events *events);
