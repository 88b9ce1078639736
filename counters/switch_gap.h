/*
 * Before Linux 6.2, a CPU switches a cgroup's hardware events and its software events one kind after the other, on the
 * cgroup's one clock. If the hardware events go first, they seem to lack a counter while the others are switched, and
 * would be scaled up for nothing. Which kind goes first depends on what was counted on that CPU before.
 *
 * A software event that is placed among the hardware events has the same gap between its enabled and its running time,
 * although it needs no counter. As long as they all have just that gap, none of them has really waited.
 */
#pragma once

#include "counters/tally.h"
#include "plan/attr.h"

/* For one cgroup on one CPU. */
struct switch_gap {
    int reference;     /* the software event; or -1 */
    LIST(int) watched; /* the fds of the events that may wait for a counter; not owned */
    bool has_contention;
    uint64_t head_start_ns; /* the most by which the reference's gap is longer, since it was enabled first */
    uint64_t gap_ns;        /* of the watched events, when they were last found not to have waited */
};

/* Before the hardware events are opened. `hardware` is any of them. Without a reference, nothing is ever corrected. */
void switch_gap_open(struct switch_gap *gap, union attr hardware, int cgroup_fd, int cpu);
/* Once the event is enabled. */
void switch_gap_watch(struct arena *arena, struct switch_gap *gap, int fd);
/* Adds the gap to the running time of a watched event's reading. */
void switch_gap_correct(struct switch_gap *gap, struct reading *reading);
void switch_gap_close(struct switch_gap *gap);
