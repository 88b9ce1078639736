/* The maps of attribution, as the BPF program and its readers see them. They are pinned beside the shared backend's. */
#pragma once

#include "source/shared_layout.h"

#define ATTRIBUTION_DEEPEST 16 /* the level of the deepest cgroup that can be a container; any may lie below it */
#define ATTRIBUTION_WAYS 8
#define ATTRIBUTION_SLOTS 64

/*
 * Time by name, in a fixed space. A name has a few slots that it can be in. When all are taken, that with the least
 * time gives it up to `dropped_ns`, so the names that matter stay.
 */
struct attribution_table {
    __u64 dropped_ns;
    struct attribution_slot {
        __u64 key[2];
        __u64 ns;
    } slots[ATTRIBUTION_SLOTS];
};

/* A container whose time is attributed, keyed by cgroup id. */
struct attribution_account {
    struct shared_run owner;
    __u32 was_seen, holds_another; /* the time of an account inside it goes to that one alone */
    __u64 self_ns, host_ns, limit_ns, unknown_containers_ns;
    struct attribution_table neighbours; /* by cgroup id */
    struct attribution_table commands;
};

/* Any container that is known, keyed by cgroup id. It outlasts the container. Both are "" if it is not to be named. */
struct attribution_name {
    char id[72], name[128];
};

/* Written once by the loader, and pinned last. */
struct attribution_info {
    __u32 possible_cpus, capacity;
};
