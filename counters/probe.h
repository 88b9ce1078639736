/*
 * Tests whether the hardware counters work by counting known work, since some hypervisors offer a PMU that reads zero.
 * The results do not depend on what else is being counted.
 */
#pragma once

#include "counters/workloads.h"
#include "pmu/event.h"

struct probe {
    bool counts;
    bool is_presumed;   /* pinned events hold every counter, so the PMU is in use but could not be tried */
    unsigned counters;  /* how many general-purpose counters a group can use, without the NMI watchdog's */
    const char *reason; /* why `counts` is false */
};

/* Counts the instructions of a loop on this thread, and finds the size of the largest group that opens. */
struct probe probe_hardware(struct machine *machine);

/* Whether `event` opens, but misses work that must cause it. Pass `rings` zeroed at first, and free it at the end. */
bool probe_reads_too_little(const struct event *event, struct rings *rings);
