/*
 * Unix stream sockets: by a path of any length, and with fds attached. Each call returns -1
 * with errno set on failure.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Listens at `name` in `directory`, without blocking. The caller owns the returned fd. */
int unix_listen(const char *directory, const char *name);
/* Connects to such a socket. The caller owns the returned fd. */
int unix_connect(const char *directory, const char *name);
/* Sends all of `bytes`, with the fd `attached` unless it is negative. Gives up at `deadline_ns` on CLOCK_MONOTONIC. */
int unix_send(int socket, const void *bytes, size_t length, int attached, uint64_t deadline_ns);
/*
 * Receives exactly `length` bytes, or fails; with ETIMEDOUT at `deadline_ns`, and with EPIPE if the peer has gone. If
 * an fd comes with them, and `attached` is not NULL, the caller gets the fd there and owns it.
 */
int unix_receive(int socket, void *bytes, size_t length, int *attached, uint64_t deadline_ns);
