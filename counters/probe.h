/*
 * Finds out by trying whether the hardware counts: some hypervisors offer a PMU that reads zero. The answers do not
 * depend on what else is being counted.
 */
#pragma once

#include "counters/workloads.h"
#include "pmu/event.h"

struct probe {
    bool counts;
    bool is_presumed;   /* pinned events hold every counter, so the PMU is in use but could not be tried */
    unsigned counters;  /* general-purpose ones that a group can have, so without the watchdog's */
    const char *reason; /* why it does not count */
};

struct probe probe_hardware(struct machine *machine);

/* Whether an event opens, and fails to count work that must cause it. `rings` starts empty; the caller frees it. */
bool probe_reads_too_little(const struct event *event, struct rings *rings);
