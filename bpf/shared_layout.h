/*
 * The maps of the shared backend, as the BPF program, the loader and the hook all see them. They outlive an upgrade, so
 * a change to a pinned one needs a new SHARED_LAYOUT, which is also the directory that they are pinned in. A map may be
 * added without one, if all who use it can do without.
 */
#pragma once

#include "cgroup/anon_peak.h"
#include "cgroup/inner_totals.h"

#define SHARED_LAYOUT "v1"
#define SHARED_MOST_COUNTERS 64
#define SHARED_MOST_OWNERS 8 /* counted containers inside one another */
#define SHARED_DEEPEST 64    /* the level of the deepest cgroup that can have an account; any may lie below it */

/* Time without a counter is kept instead of time running, so that a torn read cannot look like multiplexing. */
struct shared_sum {
    __u64 value, enabled_ns, waiting_ns;
};

/* One container on one CPU, keyed by cgroup id. The map's values end after the counters that are loaded. */
struct shared_account {
    __u64 run;          /* whose it is */
    __u64 last_seen_ns; /* CLOCK_MONOTONIC */
    __u64 failed;       /* a bit for each counter that could not be read */
    struct shared_sum sums[SHARED_MOST_COUNTERS];
};

enum shared_occupancy {
    SHARED_OCCUPIED,
    SHARED_EMPTIED, /* the cgroup's last process has left */
    SHARED_REUSED,  /* and others have come since, whose work is not the run's */
};

/* What is the same for an account on all CPUs, keyed by cgroup id. A load of the first release has no such map. */
struct shared_run {
    __u64 token;
    __u32 occupancy;
    __u32 first_pid; /* as the kernel numbers it; the first process that is seen to run in the cgroup */
    /* Where the run's directory is, so that the account can be removed when that has gone. */
    __u64 device, inode, parent_inode;
    char run_dir[152];
};

/*
 * The key of `firsts` and `signals`: a pid namespace and a pid in it. Of `endings`, `trees` and `setups`: a hierarchy's
 * number and a cgroup's id in it.
 */
struct shared_key {
    __u64 space, id;
};

/* The values of all five begin with the run that they belong to. */
struct shared_tie {
    __u64 cgroup_id, token;
};

#define SHARED_EXEC_MISSED (~0ULL)

/* A run's first process. The map's values end after the counters that are loaded. */
struct shared_first {
    struct shared_tie tie;
    __u64 exec_ns; /* CLOCK_MONOTONIC; 0 until its first exec */
    __u32 has_exited, wait_status;
    struct shared_sum at_exec[SHARED_MOST_COUNTERS];
};

/* The latest signal that a run's first process was sent from outside its cgroup. SIGTERM and SIGKILL outrank others. */
struct shared_signal {
    struct shared_tie tie;
    __u64 number;
    char sender[16]; /* its command name */
};

enum shared_ending_part {
    ENDING_CPU_TIME = 1,
    ENDING_PRESSURE = 2,
    ENDING_THROTTLING = 4,
    ENDING_MEMORY = 8,
    ENDING_REFAULTS = 16,
    ENDING_IO = 32,
    ENDING_PIDS = 64,
    /* These two are of a struct shared_tree. */
    ENDING_MEMORY_SAMPLE = 128,
    ENDING_REFUSALS = 256,
};

#define ENDING_MOST_DISKS 8
/* The kernel keeps a pids.max of "max" as this number. */
#define BEYOND_ALL_PIDS ((4 << 20) + 1)

/* What the kernel had accounted to a cgroup when that was removed; or in `setups`, to a container at its exec. */
struct shared_ending {
    struct shared_tie tie;
    __u32 parts;        /* that are known; written last */
    __u32 had_children; /* whose latest CPU time, refaults and I/O may not have been added to it yet */
    __u64 cpu_ns, user_ticks_ns, system_ticks_ns;
    __u64 cpu_some_ns, cpu_full_ns, memory_some_ns, io_some_ns;
    __u64 throttled_ns, local_throttled_ns;
    __u64 peak_pages, oom_kills, refaults;
    __u64 peak_pids;
    __u64 quota_ns, period_ns, most_pages, most_pids; /* as the kernel has them: huge where there is no limit */
    struct {
        __u64 major, read, written;
    } disks[ENDING_MOST_DISKS];
};

#define TREE_MOST_ANCESTORS 8

/* Of a cgroup's own tasks. Unlike the kernel's sums for a whole subtree, these never lag. */
struct shared_usage {
    __u64 cpu_ns, user_ticks_ns, system_ticks_ns, refaults;
};

/* Beside each ending: what lies above and inside its cgroup, and the totals for which an ending has no room. */
struct shared_tree {
    struct shared_tie tie;
    struct inner_totals removed; /* of the cgroups inside it that have been removed */
    struct shared_usage usage;   /* of those too, and of the cgroup itself once that has been removed */
    __u64 is_from_birth;         /* no cgroup inside it had been removed before this entry was made */

    /* Only in the entry of cgroup v2: the container's memory, sampled while it is on a CPU. */
    __u64 memory_cgroup_id; /* 0 for none */
    __u64 sampled_ns;
    struct anon_peak anon_peak;

    /* As the cgroup was removed. */
    __u32 parts; /* that are known, and ENDING_IO if the ending's is whole; written last */
    __u32 has_hung;
    __u64 oom_group_kills, refusals;
    struct memory_sample memory;
    __u64 ancestors_throttled_ns[TREE_MOST_ANCESTORS]; /* by their own limits, from the parent up */
};

/* What runs on a CPU. Readers go by it to leave alone the CPUs that have nothing for them. */
struct shared_cpu {
    __u64 cgroup;
    __u64 task;        /* its address */
    __u64 switches;    /* so far */
    __u32 owner_count; /* of the cgroup and its ancestors, those that have an account */
    __u16 busy;        /* so that a flush does not interrupt the program */
    __u16 has_missed_switch;
};

/* A CPU's counters. Not pinned. */
struct shared_readings {
    __u64 foreign; /* a bit for each counter of another kind of core */
    __u64 failed;  /* in the latest read */
    __u64 read_ns; /* when that was */
    __u64 owners[SHARED_MOST_OWNERS];
    struct {
        struct shared_sum total, step;
    } counters[SHARED_MOST_COUNTERS];
};

/* Constant to the verifier, which drops the code that they rule out. Each mask has a bit for each counter. */
struct shared_settings {
    __u64 counters, possible_cpus;
    __u64 deepest;    /* not a mask: at most SHARED_DEEPEST. Most of the verifier's time goes with it. */
    __u64 sees_moves; /* not a mask: the program runs on a CPU whose task another has moved to a new cgroup */
    __u64 clocks;     /* task-clock and cpu-clock, which are just the time */
    __u64 switches;   /* context-switches, which the program counts itself */
    __u64 reference;  /* the first other software event: if its clock stands still, the CPU's counters have stopped */
    __u64 untimed;    /* the software events after it */
};

/* Written once by the loader, and pinned last. */
struct shared_info {
    __u64 instance; /* tells this load from the next */
    __u64 fingerprint;
    __u32 counters, possible_cpus, capacity, events;
    char profile[128];
    struct {
        __s32 error;
        __u32 flags;
    } openings[2 * SHARED_MOST_COUNTERS];
};

/* What else a load is, for which `info` has no room. One of an earlier release has no such map. */
struct shared_details {
    __u64 programs; /* a hash of the BPF objects that it was made from */
    struct {
        __u64 fingerprint; /* 0 unless it has a counter of its own, or was refused one */
        __s32 group;
        __u32 first_counter;
    } events[2 * SHARED_MOST_COUNTERS];
};

/* Set by the loader for the programs that read a cgroup's totals. */
struct totals_settings {
    __u32 possible_cpus, counters, page_size;
};
