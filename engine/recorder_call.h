/* How the hook of `run` and `compare` tells the recorder of stacks that a container is about to start. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#define RECORDER_SOCKET "recorder"

/*
 * Sends the container's pid to the recorder that listens in `directory`, and waits until that has opened its events, or
 * until `deadline_ns` on CLOCK_MONOTONIC. Returns at once if no recorder listens.
 */
void recorder_call(const char *directory, pid_t pid, uint64_t deadline_ns);
