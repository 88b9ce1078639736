/* LOCK(&mutex) locks a mutex until the end of the enclosing scope. */
#pragma once

#include "base/arena.h"

#include <pthread.h>

static inline void unlock_at_scope_end(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

#define LOCK(mutex)                                                                                                    \
    CLEANUP(unlock_at_scope_end) __attribute__((unused)) pthread_mutex_t *locked = (pthread_mutex_lock(mutex), mutex)
