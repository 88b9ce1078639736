/* An event as perf_event_open takes it. */
#pragma once

#include "pmu/event.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* Headers before Linux 6.3 have no config3. */
union attr {
    struct perf_event_attr known;
    struct {
        char before_config3[128];
        uint64_t config3;
    };
};

/* Only a group's leader can be pinned or exclusive. */
union attr attr_make(const struct event *event, const struct encoding *encoding, bool leads);
/* Counts nothing, and leaves out the kernel so that it needs the least privilege. */
union attr attr_dummy(void);
/* Gives up something that old kernels or some PMUs refuse, if the count stays the same. False if nothing is left. */
bool attr_relax(union attr *attr, const struct event *event, int cpu, int refusal);
const char *attr_describe(struct arena *arena, const union attr *attr);
/* perf_event_open, close-on-exec. The caller owns the fd; -1 with errno set. */
int attr_open(union attr *attr, pid_t pid, int cpu, int leader, unsigned long flags);
