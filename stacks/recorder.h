/*
 * Records the stacks of one container. The recorder is a child process, because it must open a short process's files at
 * once, whatever its parent is doing. Stack memory stays in that process, which cannot dump core.
 */
#pragma once

#include "model/report.h"
#include "stacks/request.h"

/* Start with all zero. */
struct recorder {
    pid_t pid; /* 0 unless it is running */
    int socket;
    struct stack_request request;
    const char *problem; /* why it did not start; or NULL */
};

/* Whose stacks to record: the next container that the hook announces, or one that runs already. */
struct recorder_subject {
    const char
        *socket_directory; /* where the recorder listens for the hook's --recorder-dir; NULL for the second kind */
    const struct cgroup *cgroup; /* or NULL */
    pid_t pid;                   /* the first process; or 0 */
};

/* Returns once the recorder is ready. A failure is kept for recorder_finish, since the counting should go on anyway. */
void recorder_start(struct arena *arena, struct recorder *recorder, const struct stack_request *request,
                    struct recorder_subject subject);
/* For a container that runs already: starts the recording, and returns once the events are open. */
void recorder_begin(struct recorder *recorder);
/* Ends the recording, without waiting for the names. */
void recorder_stop(struct recorder *recorder);
/* Ends the recorder, and adds its tables to `report` unless that is NULL. Tables without values say what went wrong. */
void recorder_finish(struct arena *arena, struct recorder *recorder, struct report *report);
