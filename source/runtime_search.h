/* Finds the runtimes of model/heap_runtime.h by the names of a container's threads. */
#pragma once

#include "source/source.h"

struct runtime_search {
    int cgroup, threads; /* directories: the container's cgroup, and one of /proc with an entry for each thread */
    const char *list;    /* the cgroup's file that lists its threads */
    bool sees_all;       /* `threads` has the threads of all processes, and not only of the first */
    uint64_t list_hash;  /* of the threads at the latest search */
};

#define RUNTIME_SEARCH_CLOSED ((struct runtime_search){.cgroup = -1, .threads = -1})

/* Also lets a keeper read the directories, so `search` must not move. After a failure, a search finds nothing. */
void runtime_search_open(struct source *source, const struct source_target *target, struct runtime_search *search);
/* A bit for each enum heap_runtime that is running. Gives 0 if the container has the same threads as at the last call.
 */
unsigned runtime_search_run(struct runtime_search *search);
void runtime_search_close(struct runtime_search *search);
