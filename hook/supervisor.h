/*
 * The process that the runtime waits for does none of the work. It starts a worker, passes its messages on, and exits
 * when the worker says so, dies, or takes too long. So no crash, hung file system or held pipe can reach the container.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returns the hook's exit status. `work` runs in the worker, whose standard error leads to the supervisor. */
int supervise(void (*work)(void *), void *argument, uint64_t timeout_ns);

/* For the worker: from now on, anything but a successful release makes the hook exit 1. */
void supervisor_be_strict(void);
/* For the worker: lets the runtime go on, and lets go of stdio. False if the supervisor had already given up. */
bool supervisor_release(bool success);
