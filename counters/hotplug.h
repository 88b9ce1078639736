/* Notices when a CPU runs without counters: the kernel gives none to a CPU that comes online, or back from suspend. */
#pragma once

#include "base/ranges.h"

struct hotplug_watch {
    int fd;                /* a uevent socket, or -1 */
    uint64_t suspended_ns; /* how long the machine had been suspended when the watch began */
    const char *gap;
};

/* Starts to watch. `online` is the CPUs on which the counters were opened. The caller closes `watch->fd`. */
void hotplug_watch(struct hotplug_watch *watch, ranges online);
/* NULL while every CPU has its counters; from then on, the reason why counts may be too low. Does not block. */
const char *hotplug_gap(struct hotplug_watch *watch);
