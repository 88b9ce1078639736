/*
 * When a keeper looks at a container's memory, and at the cgroups inside it, between two readings. The kernel keeps no
 * peak of anonymous memory, and forgets a removed cgroup, so a reading at the end would miss both. Each is looked at
 * often while it changes, and ever less often while it does not.
 */
#pragma once

#include "cgroup/inner.h"

struct schedule {
    uint64_t due_ns; /* CLOCK_MONOTONIC; 0 for never */
    uint64_t pause_ns;
};

struct sampling {
    struct schedule memory, inner;
    uint64_t next_walk_ns; /* not before then, so that many cgroups cost the keeper only a small share of a CPU */
    bool is_busy;          /* the container used a CPU between the last two readings */
    int notifications;     /* readable once a cgroup has been made in the container's; -1 if that is not watched */
};

/* Blocks SIGIO, by which the kernel tells of a new cgroup, and opens `notifications`. */
void sampling_listen(struct sampling *sampling);
/* Each takes what a look that has just ended found, and plans the next. */
void sampling_after_memory(struct sampling *sampling, bool has_changed);
void sampling_after_walk(struct sampling *sampling, const struct inner_roots *roots, const struct inner_cgroups *inner,
                         bool has_changed, uint64_t began_ns);
/* Plans a walk if a cgroup has been made. */
void sampling_take_notifications(struct sampling *sampling);
bool schedule_is_due(struct schedule schedule);
/* The earlier of the two times; 0 if neither is planned. */
uint64_t sampling_due_ns(const struct sampling *sampling);
