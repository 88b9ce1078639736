/*
 * The process that the runtime waits for does none of the work. It starts a worker, passes its messages on, and exits
 * when the worker says so, dies, or takes too long. So no crash, hung file system or held pipe can reach the container.
 *
 * A worker that is only slow may still count most of the run, so it gets some more time after that. One that hangs must
 * not keep the engine's monitor alive: a watchdog, which the supervisor leaves behind, then kills it.
 */
#pragma once

#include "base/text.h"

struct job {
    /* Runs in the worker, whose standard error leads to the supervisor. */
    void (*work)(const struct job *job);
    /* Runs in the watchdog after it has killed the worker, if that has left a last word. */
    void (*on_killed)(const struct job *job, const char *last_word);
    const void *argument;
    uint64_t deadline_ns; /* CLOCK_MONOTONIC: the runtime waits no longer */
};

/* Returns the hook's exit status. */
int supervise(const struct job *job);

/* For the worker: from now on, anything but a successful release makes the hook exit 1. */
void supervisor_be_strict(void);
/* For the worker: what `on_killed` is to be given. Of more than 60 KiB nothing arrives. */
void supervisor_leave_last_word(const struct text *text);
/* For the worker: lets the runtime go on, and lets go of stdio. False if the runtime had already gone on. */
bool supervisor_release(bool success);
