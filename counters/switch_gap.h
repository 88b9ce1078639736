/*
 * Corrects the running time of a cgroup's hardware events before Linux 6.2.
 *
 * Those kernels switch hardware and software events one kind after the other, on a single clock. If the hardware events
 * go first, their running time falls short of their enabled time, and they would be scaled up for nothing. A software
 * event placed among the hardware events shows the same gap, although it needs no counter. So while the hardware events
 * show only that gap, they have not been multiplexed.
 */
#pragma once

#include "counters/tally.h"
#include "plan/attr.h"

/* For one cgroup on one CPU. */
struct switch_gap {
    int reference;     /* the software event; or -1 */
    LIST(int) watched; /* the fds of the events that may wait for a counter; not owned */
    bool has_contention;
    uint64_t head_start_ns; /* by how much the reference's gap may be longer, since it was enabled first */
    uint64_t gap_ns;        /* the watched events' gap, when they were last found not to be multiplexed */
};

/* Opens the reference; call it before opening the hardware events, of which `hardware` is any. May fail silently. */
void switch_gap_open(struct switch_gap *gap, union attr hardware, int cgroup_fd, int cpu);
/* Adds a hardware event, which must be enabled already, to `watched`. Ignores an `fd` of -1. */
void switch_gap_watch(struct arena *arena, struct switch_gap *gap, int fd);
/* Adds the gap to the running time in a watched event's reading. Does nothing if there is no reference. */
void switch_gap_correct(struct switch_gap *gap, struct reading *reading);
void switch_gap_close(struct switch_gap *gap);
