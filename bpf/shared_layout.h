/*
 * The keys and values of the shared backend's BPF maps, for both the BPF programs and user space.
 *
 * Pinned maps outlive an upgrade, so changing one needs a new SHARED_LAYOUT, which also names the directory of the
 * pins. Adding a map does not, as long as every reader can do without the map.
 */
#pragma once

#include "cgroup/anon_peak.h"
#include "cgroup/inner_totals.h"

#define SHARED_LAYOUT "v1"
#define SHARED_MOST_COUNTERS 64
#define SHARED_MOST_OWNERS 8 /* how many counted containers may be nested in one another */
#define SHARED_DEEPEST 64    /* the deepest cgroup level for a container; its own cgroups may nest deeper */
/* What a flush program returns if it has interrupted another program, and so has done nothing. */
#define RUN_AGAIN 1

/* A counter's totals. It holds waiting time, not running time, so that a torn read cannot look like multiplexing. */
struct shared_sum {
    __u64 value, enabled_ns, waiting_ns;
};

/* The value of `accounts`, by cgroup id: one container's counts on one CPU. `sums` ends after the loaded counters. */
struct shared_counts {
    __u64 run;          /* the run's token */
    __u64 last_seen_ns; /* CLOCK_MONOTONIC */
    __u64 failed;       /* a bit for each counter that could not be read */
    struct shared_sum sums[SHARED_MOST_COUNTERS];
};

enum shared_occupancy {
    SHARED_OCCUPIED,
    SHARED_EMPTIED, /* the cgroup's last process has left */
    SHARED_REUSED,  /* other processes have entered since, whose work is not the run's */
};

/* The value of `runs`, by cgroup id: the run that the cgroup is counted for. `token` is the run's unique number. */
struct shared_run {
    __u64 token;
    __u32 occupancy;
    __u32 first_pid; /* the first process seen to run in the cgroup, by its pid on the host */
    /* Identifies the run's directory, so that a sweep can remove the entry once the directory is gone. */
    __u64 device, inode, parent_inode;
    char run_dir[152];
};

/*
 * The key of `firsts` and `signals` is a pid namespace and a pid. The key of `endings`, `trees` and `setups` is a
 * cgroup hierarchy's number and a cgroup id.
 */
struct shared_key {
    __u64 space, id;
};

/* Identifies a run. The values of those five maps begin with the id of the run that they belong to. */
struct shared_run_id {
    __u64 cgroup_id, token;
};

/* The `exec_ns` of a process that was already running its program when the run began. */
#define SHARED_EXEC_MISSED (~0ULL)

/* The value of `firsts`: a run's first process. `at_exec` ends after the loaded counters. */
struct shared_first_process {
    struct shared_run_id run_id;
    __u64 exec_ns; /* CLOCK_MONOTONIC; 0 until its first exec */
    __u32 has_exited, wait_status;
    struct shared_sum at_exec[SHARED_MOST_COUNTERS];
};

/* The value of `signals`: the last outside signal to a first process. SIGTERM outranks all signals but SIGKILL. */
struct shared_signal {
    struct shared_run_id run_id;
    __u64 number;
    char sender[16]; /* the sender's command name */
};

/* Flags that say which members of struct shared_totals are known. */
enum shared_totals_part {
    TOTALS_CPU_TIME = 1,
    TOTALS_PRESSURE = 2,
    TOTALS_THROTTLING = 4,
    TOTALS_MEMORY = 8,
    TOTALS_REFAULTS = 16,
    TOTALS_IO = 32,
    TOTALS_PIDS = 64,
    /* These two are used only in struct shared_tree. */
    TOTALS_MEMORY_SAMPLE = 128,
    TOTALS_REFUSALS = 256,
};

#define TOTALS_MOST_DISKS 8
/* The kernel keeps a pids.max of "max" as this number. */
#define BEYOND_ALL_PIDS ((4 << 20) + 1)

/* A cgroup's totals: at its removal in `endings`, at the program's exec in `setups`, or in a timeline sample. */
struct shared_totals {
    struct shared_run_id run_id;
    __u32 parts;        /* enum shared_totals_part; written last */
    __u32 had_children; /* so the child cgroups' latest CPU time, refaults and I/O may be missing */
    __u64 cpu_ns, user_ticks_ns, system_ticks_ns;
    __u64 cpu_some_ns, cpu_full_ns, memory_some_ns, io_some_ns;
    __u64 throttled_ns, local_throttled_ns;
    __u64 peak_pages, oom_kills, refaults;
    __u64 peak_pids;
    __u64 quota_ns, period_ns, most_pages, most_pids; /* the limits; huge where there is none */
    struct {
        __u64 major, read, written;
    } disks[TOTALS_MOST_DISKS];
};

#define TREE_MOST_ANCESTORS 8

/* What a cgroup's own tasks have used. Unlike the kernel's sums for a whole subtree, these never lag. */
struct shared_usage {
    __u64 cpu_ns, user_ticks_ns, system_ticks_ns, refaults;
};

/* The value of `trees`: figures of a cgroup's ancestors and descendants, and totals that `endings` has no room for. */
struct shared_tree {
    struct shared_run_id run_id;
    struct inner_totals removed; /* the totals of its descendants that have been removed */
    struct shared_usage usage;   /* of those descendants, and of the cgroup itself once it is removed */
    __u64 is_from_birth;         /* no descendant had been removed before this entry was made */

    /* Only in the entry of cgroup v2: the container's memory, sampled while it is on a CPU. */
    __u64 memory_cgroup_id; /* 0 for none */
    __u64 sampled_ns;
    struct anon_peak anon_peak;

    /* Taken when the cgroup is removed. */
    __u32 parts; /* which are known; TOTALS_IO means that the I/O in `endings` is whole. Written last. */
    __u32 has_hung;
    __u64 oom_group_kills, refusals;
    struct memory_sample memory;
    __u64 ancestors_throttled_ns[TREE_MOST_ANCESTORS]; /* by their own limits, from the parent up */
};

/* The value of `cpus`: what runs on a CPU. Readers use it to avoid interrupting CPUs that run no counted container. */
struct shared_cpu {
    __u64 cgroup;
    __u64 task;        /* the kernel address of the running task */
    __u64 switches;    /* context switches so far */
    __u32 owner_count; /* how many of the cgroup and its ancestors are counted containers: its "owners" */
    __u16 busy;        /* so that a flush does not interrupt the program */
    __u16 has_missed_switch;
};

#define KNOWN_CGROUP_BITS 8

struct known_cgroup {
    __u64 id, generation;
    __u64 owner; /* the cgroup's only owner; or 0 */
};

/* The value of `readings`, which is not pinned: the latest read of a CPU's counters. */
struct shared_readings {
    __u64 foreign;                    /* a bit for each counter of another kind of core */
    __u64 failed;                     /* a bit for each counter that failed in the latest read */
    __u64 read_ns;                    /* CLOCK_MONOTONIC */
    __u64 owners[SHARED_MOST_OWNERS]; /* their cgroup ids */
    struct {
        struct shared_sum total;
        __u64 event;      /* its address, if it is read from memory; or 0 */
        __u64 at_arrival; /* for a counter of migrations: its count when a task last arrived */
    } counters[SHARED_MOST_COUNTERS];
    struct shared_sum steps[SHARED_MOST_COUNTERS]; /* takes the counters' advance where no single account does */
    /* A cache of owners, which spares a switch the walk up the cgroups with a look-up at each level. */
    struct known_cgroup known[1 << KNOWN_CGROUP_BITS];
};

/* How the program reads a counter. */
enum shared_counter_kind {
    COUNTER_CLOCK,    /* task-clock and cpu-clock, which are just the time */
    COUNTER_SWITCHES, /* context-switches, which the program counts itself */
    COUNTER_TIMED,    /* with its times, since it may be multiplexed */
    COUNTER_UNTIMED,  /* a software event or tracepoint outside any group */
};

#define counter_has_event(kind) ((kind) >= COUNTER_TIMED)

/* The main object's read-only settings. The verifier drops the code that they rule out. */
struct shared_settings {
    __u64 counters, possible_cpus;
    __u64 deepest;    /* at most SHARED_DEEPEST; the verifier's time grows with it */
    __u64 sees_moves; /* whether a program runs on a CPU whose task another CPU has moved to a new cgroup */
    __u64 reference;  /* the bit of a timed software event, whose clock shows if those that a helper reads stop */
    __u8 kinds[SHARED_MOST_COUNTERS];
    /* The indexes of the counters of migrations; none unless the program on_arrival is loaded. */
    __u64 migration_count;
    __u8 migration_counters[SHARED_MOST_COUNTERS];
};

/* The value of `info`, which describes an instance: one loading of the backend. It is written once, and pinned last. */
struct shared_info {
    __u64 instance;    /* the instance's id: when it was loaded, in ns on CLOCK_REALTIME */
    __u64 fingerprint; /* of its plan */
    __u32 counters, possible_cpus, capacity, events;
    char profile[128];
    struct {
        __s32 error;
        __u32 flags;
    } open_results[2 * SHARED_MOST_COUNTERS];
};

/* The value of `details`: more about the instance, kept apart so that `info` keeps its layout. */
struct shared_details {
    __u64 programs; /* a hash of the BPF objects that were loaded */
    struct {
        __u64 fingerprint; /* 0 for an event that the plan does not try to open */
        __s32 group;
        __u32 first_counter;
    } events[2 * SHARED_MOST_COUNTERS];
};

/* The read-only settings of the two objects that read a cgroup's totals. */
struct totals_settings {
    __u32 possible_cpus, counters, page_size;
};
