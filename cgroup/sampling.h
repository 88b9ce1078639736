/*
 * Schedules a keeper's samples of a container's memory, and its walks of the cgroups inside the container. One reading
 * at the end would miss the peak of anonymous memory, and any removed cgroup. Pauses grow while nothing changes.
 */
#pragma once

#include "cgroup/inner.h"

struct schedule {
    uint64_t due_ns; /* CLOCK_MONOTONIC; 0 for never */
    uint64_t pause_ns;
};

struct sampling {
    struct schedule memory, inner;
    uint64_t next_walk_ns; /* the earliest next walk, so that many cgroups cost only a small share of a CPU */
    bool is_busy;          /* the container used a CPU between the last two readings */
    int notifications;     /* a signalfd, readable once an inner cgroup has been created; -1 for none */
};

/* Blocks SIGIO, by which the kernel announces a new cgroup, and opens `notifications`. The caller closes it. */
void sampling_listen(struct sampling *sampling);
/* Schedules the next memory sample. Sampling stops once the container is idle and its memory is steady. */
void sampling_after_memory(struct sampling *sampling, bool has_changed);
/* Schedules the next walk after one that began at `began_ns`, and asks to be notified of new cgroups. */
void sampling_after_walk(struct sampling *sampling, const struct inner_roots *roots, const struct inner_cgroups *inner,
                         bool has_changed, uint64_t began_ns);
/* Schedules a walk if a cgroup has been created. Never blocks. */
void sampling_take_notifications(struct sampling *sampling);
bool schedule_is_due(struct schedule schedule);
/* When the next sample or walk is due, on CLOCK_MONOTONIC; 0 if neither is scheduled. */
uint64_t sampling_due_ns(const struct sampling *sampling);
