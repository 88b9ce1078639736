/* The values of attribution's BPF maps, for both the BPF programs and user space. */
#pragma once

#include "bpf/shared_layout.h"

#define ATTRIBUTION_DEEPEST 16 /* the deepest cgroup level for a container; its own cgroups may nest deeper */
#define ATTRIBUTION_WAYS 8
#define ATTRIBUTION_SLOTS 64
#define ATTRIBUTION_STINTS 32

/*
 * Time by key, in a set-associative table. When a key's ATTRIBUTION_WAYS slots are all taken, the slot with the least
 * time is evicted and its time added to `dropped_ns`. So the keys with the most time stay.
 */
struct attribution_table {
    __u64 dropped_ns;
    struct attribution_slot {
        __u64 key[2];
        __u64 ns;
    } slots[ATTRIBUTION_SLOTS];
};

/* The value of `accounts`, by cgroup id: one container's run-queue waits by cause, and its CPU time by command. */
struct attribution_entry {
    struct shared_run owner;
    __u32 was_seen, holds_another; /* `holds_another`: a nested container has its own entry, and is left out */
    __u64 self_ns, host_ns, limit_ns, unknown_containers_ns;
    struct attribution_table neighbours; /* by cgroup id */
    struct attribution_table commands;
};

/* The value of `names`, by cgroup id, which outlasts the container. Both members are "" for an anonymous container. */
struct attribution_name {
    char id[72], name[128];
};

/* The value of `histories`, by CPU: who has run there recently. */
struct cpu_history {
    __u64 task;       /* the kernel address of the running task */
    __u64 busy;       /* so that a flush does not interrupt the program */
    __u64 cgroup_id;  /* of that task */
    __u64 account_id; /* the key in `accounts` of the task's container, or 0 */
    __u64 party;      /* the cgroup id of the task's container, or 0 for the host */
    __u64 arrived_ns, charged_until_ns;
    __u64 command[2];
    __u64 newest; /* modulo ATTRIBUTION_STINTS, the index of the current turn */
    struct {
        __u64 began_ns, party;
    } stints[ATTRIBUTION_STINTS]; /* a ring of turns on the CPU; each lasts until the next begins */
};

/* The value of `info`. It is written once, and pinned last. */
struct attribution_info {
    __u32 possible_cpus, capacity;
};
