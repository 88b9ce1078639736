/* The maps of attribution, as the BPF program and its readers see them. They are pinned beside the shared backend's. */
#pragma once

#include "bpf/shared_layout.h"

#define ATTRIBUTION_DEEPEST 16 /* the level of the deepest cgroup that can be a container; any may lie below it */
#define ATTRIBUTION_WAYS 8
#define ATTRIBUTION_SLOTS 64
#define ATTRIBUTION_STINTS 32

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

/* Who has run on a CPU of late. */
struct cpu_history {
    __u64 task;       /* the address of the one that runs */
    __u64 busy;       /* so that a flush does not interrupt the program */
    __u64 cgroup_id;  /* of that task */
    __u64 account_id; /* that it belongs to, or 0 */
    __u64 party;
    __u64 arrived_ns, charged_until_ns;
    __u64 command[2];
    __u64 newest;
    struct {
        __u64 began_ns, party;
    } stints[ATTRIBUTION_STINTS]; /* a ring; each lasts until the next begins */
};

/* Written once by the loader, and pinned last. */
struct attribution_info {
    __u32 possible_cpus, capacity;
};
