/*
 * Protects the container from the hook. The process that the runtime waits for, the supervisor, only forks a worker and
 * relays its messages. It exits when the worker releases it, dies or misses the deadline, so that no crash or hung file
 * system can affect the container.
 *
 * A late worker may still count most of the run, so it gets 10.5 s more. Then a watchdog, which the supervisor leaves
 * behind, kills the worker so that it cannot keep the engine's monitor process alive.
 */
#pragma once

#include "base/text.h"

struct supervised_work {
    /* Runs in the worker, whose standard error leads to the supervisor. */
    void (*work)(const struct supervised_work *supervised);
    /* Runs in the watchdog after it has killed the worker, if the worker had set a hang report. */
    void (*on_killed)(const struct supervised_work *supervised, const char *hang_report);
    const void *argument;
    uint64_t deadline_ns; /* CLOCK_MONOTONIC: the runtime waits no longer */
};

/* Runs the work in a worker. Returns the hook's exit status, which is 0 unless a strict worker has failed. */
int supervise(const struct supervised_work *supervised);

/* Called by the worker: makes the hook exit 1 unless the worker releases it with success. */
void supervisor_be_strict(void);
/* Called by the worker: sets the text that `on_killed` receives. A text of 60 KiB or more is ignored. */
void supervisor_set_hang_report(const struct text *text);
/* Called by the worker: lets the runtime continue, and detaches from stdio. False if the deadline had passed. */
bool supervisor_release(bool success);
