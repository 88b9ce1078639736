/* Notices when a CPU starts to run without counters: one that comes online, or returns, does not resume them. */
#pragma once

#include "base/ranges.h"

struct hotplug_watch {
    int fd;
    uint64_t suspended_ns;
    const char *gap;
};

/* `online` is the CPUs on which the counters were opened. */
void hotplug_watch(struct hotplug_watch *watch, ranges online);
/* NULL, or why counts may lack a CPU's share from now on. */
const char *hotplug_gap(struct hotplug_watch *watch);
