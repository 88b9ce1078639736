/* Finds out by trying whether the hardware counts: some hypervisors offer a PMU that reads zero. */
#pragma once

#include "pmu/machine.h"

struct probe {
    bool counts;
    unsigned counters;  /* general-purpose ones that ran at once just now, so without the watchdog's */
    const char *reason; /* why it does not count */
};

struct probe probe_hardware(struct machine *machine);
