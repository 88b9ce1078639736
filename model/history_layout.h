/*
 * The structs in which a run's history is recorded: by a keeper in a file, and by the shared backend in BPF maps.
 * Running keepers and pinned maps outlive an upgrade, so a changed struct needs new names for that file and those maps.
 */
#pragma once

#include <linux/types.h>

/* How many of a profile's events a history keeps. */
#define HISTORY_EVENTS 12
#define HISTORY_MEMORY_UNIT 4096
#define HISTORY_SUSPEND_UNIT_NS 100000000ULL

enum history_total {
    HISTORY_CPU_USER,
    HISTORY_CPU_SYSTEM,
    HISTORY_THROTTLED,
    HISTORY_CPU_PRESSURE,
    HISTORY_STARVED, /* CPU pressure, on a kernel that lacks cpu_starved */
    HISTORY_MEMORY_PRESSURE,
    HISTORY_IO_PRESSURE,
    HISTORY_REFAULTS,
    HISTORY_IO_READ,
    HISTORY_IO_WRITTEN,
    HISTORY_THROTTLED_DEMAND, /* throttled milliseconds, each multiplied by the millicpus that were wanted then */
    HISTORY_FIRST_EVENT,
    HISTORY_TOTALS = HISTORY_FIRST_EVENT + HISTORY_EVENTS,
};

/* Memory in use and anonymous memory are peaks. A limit is the tightest that applied, or 0 for none. */
struct history_levels {
    __u32 memory, anon, memory_limit; /* in HISTORY_MEMORY_UNIT */
    __u32 millicpus_limit;
};

/* The totals of a run from its start until `offset_ns`, and its levels since the previous reading. */
struct history_reading {
    __u64 offset_ns; /* on CLOCK_MONOTONIC, which stands still during a suspend */
    __u64 totals[HISTORY_TOTALS];
    __u32 oom_kills, pids_refused;
    struct history_levels levels;
    __u32 suspended; /* how long the machine has been suspended during the run, in HISTORY_SUSPEND_UNIT_NS */
    __u32 checksum;  /* readers take no lock, and so may get a reading that is half overwritten */
};

/* The stalls come first. Each signal suggests a cause, which analysis/incidents.c then confirms or rejects. */
enum history_signal {
    SIGNAL_THROTTLING,
    SIGNAL_CONTENTION,
    SIGNAL_MEMORY,
    SIGNAL_IO,
    SIGNAL_OOM_KILLS,
    SIGNAL_REFUSED_FORKS,
    HISTORY_SIGNALS,
};

/* Of the spells that have ended, the latest and the worst are kept. Each signal may also have one that goes on. */
#define HISTORY_LATEST_SPELLS 7
#define HISTORY_WORST_SPELLS 7
#define HISTORY_SPELLS (HISTORY_LATEST_SPELLS + HISTORY_WORST_SPELLS + HISTORY_SIGNALS)

/* Consecutive steps in which one signal took a tenth of the time. Times are in milliseconds from the run's start. */
struct history_spell {
    __u32 signal;
    __u32 serial;             /* from 1, in the order in which spells ended; 0 while it goes on */
    __u64 from_ms, to_ms;     /* of its two readings; `to_ms` is 0 for an unused entry */
    __u64 began_ms, ended_ms; /* its estimated edges, which lie within its first and its last step */
    __u64 lost_ms;            /* or the number of kills or refusals */
    __u64 lost_since_ms;      /* after `to_ms`, and too little to extend the spell so far */
    __u32 first_step_ms, first_lost_ms, first_active_ms;
    __u32 unused;
};

/*
 * Each reading is stored in a numbered slot. There are three rings, of ever longer steps; then the first and the last
 * reading of each spell; and then the latest reading.
 */
#define HISTORY_RINGS 3
#define HISTORY_RING_SECONDS(ring) ((ring) == 0 ? 10ULL : (ring) == 1 ? 1200ULL : 7200ULL)
#define HISTORY_RING_SLOTS(ring) ((ring) == 0 ? 361U : (ring) == 1 ? 52U : 86U)
#define HISTORY_RING_START(ring) (((ring) > 0 ? HISTORY_RING_SLOTS(0) : 0) + ((ring) > 1 ? HISTORY_RING_SLOTS(1) : 0))
#define HISTORY_SPELL_SLOT(spell) (HISTORY_RING_START(2) + HISTORY_RING_SLOTS(2) + 2 * (spell))
#define HISTORY_LATEST_SLOT HISTORY_SPELL_SLOT(HISTORY_SPELLS)
#define HISTORY_SLOTS (HISTORY_LATEST_SLOT + 1)

/* The histogram of CPU demand has 16 buckets for each doubling, from 1/16 of a CPU to 256 CPUs. */
#define DEMAND_BUCKETS 192

/* The kernel's totals of CPU time and throttling, as they are sampled for the histogram. */
struct demand_sample {
    __u64 offset_ns, cpu_ns;
    __u64 throttled_ns;        /* by any limit */
    __u64 throttled_periods;   /* by the cgroup's own limit */
    __u64 quota_ns, period_ns; /* of that limit; `quota_ns` is 0 for none */
};

/* In bytes. */
struct history_memory {
    __u64 usage, anon, watermark, limit;
    __u64 unused_cache; /* clean page cache that is neither mapped nor on the kernel's active list */
};

/* A reading, with the totals from which the recorder estimates contention. Unknown members are 0. */
struct history_input {
    struct history_reading reading;
    __u64 switches, migrations;
    __u64 cpus_used; /* on how many CPUs the container has run since the previous reading */
};

/* All that the recorder remembers between readings. Start with all zero, and call recorder_start. */
struct history_recorder {
    __u64 reading_due_ns, sample_due_ns; /* offsets; the second is 0 while CPU demand is not sampled */
    struct history_input last;

    struct history_levels levels, ring_levels[HISTORY_RINGS]; /* since the last reading; since each ring's last */
    __u64 watermark;
    __u64 cache_peak; /* the most memory in use that was neither anonymous nor unused page cache */

    struct demand_sample sample;
    __u64 sampling_credit_ns; /* for how much longer demand is sampled */
    __u64 backlog_ns;         /* the CPU time since the start of the throttled periods that are going on */
    __u64 sample_millicpus;   /* the last throttled sample's CPU time and throttled time */
    __u64 recent_millicpus, throttled_demand;
    __u64 steady_ns; /* the CPU time in STEADY_SPAN_MS that samples have shown to come in small pieces */
    __u64 demand_ns[DEMAND_BUCKETS];

    __u32 open_spells[HISTORY_SIGNALS]; /* for each signal, 1 + the index of the spell that goes on; or 0 */
    __u32 spells_ended, is_sample_sparse;
    __u64 short_steps_until_ms;
    struct history_spell spells[HISTORY_SPELLS];
};
