/* The agent's stop fd: a signalfd that nobody reads, so that after SIGTERM every thread finds it readable. */
#pragma once

#include <poll.h>
#include <stdbool.h>

/* Waits up to `milliseconds` for the agent to be told to stop, and returns whether it was. -1 as the fd only sleeps. */
static inline bool stop_wait(int stop_fd, int milliseconds)
{
    return poll(&(struct pollfd){stop_fd, POLLIN, 0}, 1, milliseconds) > 0;
}
