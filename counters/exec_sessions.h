/*
 * Notices "podman exec" and health checks, whose processes inherit no counter from the container's first process.
 * podman makes a directory in the container's bundle for each such exec session, named by the session's id.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct exec_sessions {
    int inotify; /* -1 if the bundle is not watched */
    bool has_seen_one;
};

#define EXEC_SESSIONS_UNWATCHED                                                                                        \
    {                                                                                                                  \
        .inotify = -1                                                                                                  \
    }

/* Starts to watch the container with first process `pid`. False if it has no conmon, or inotify fails. */
bool exec_sessions_watch(pid_t pid, const char *id, struct exec_sessions *sessions);
/* Whether a session existed when the watch began, or has started since. Does not block. */
bool exec_sessions_any(struct exec_sessions *sessions);
void exec_sessions_close(struct exec_sessions *sessions);
