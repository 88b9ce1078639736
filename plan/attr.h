/* Builds the perf_event_attr of an event, and opens it with perf_event_open(2). */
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

/* The attr for one encoding of `event`. The modifiers D and e apply only if the event `leads` its group. */
union attr attr_make(const struct event *event, const struct encoding *encoding, bool leads);
/* The attr of perf's dummy event, which counts nothing. It excludes the kernel, and so needs the least privilege. */
union attr attr_dummy(void);
/* After an open on `cpu` failed with errno `refusal`, clears a needless part of `attr`. False if none is left. */
bool attr_relax(union attr *attr, const struct event *event, int cpu, int refusal);
/* The attr for people, such as "type=0 config=0x1 exclude_guest". */
const char *attr_describe(struct arena *arena, const union attr *attr);
/* Calls perf_event_open with close-on-exec. Returns an fd that the caller owns, or -1 with errno set. */
int attr_open(union attr *attr, pid_t pid, int cpu, int leader, unsigned long flags);
