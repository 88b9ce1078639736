/* The values of the BPF maps in which the shared backend records each run's history. */
#pragma once

#include "bpf/samples_layout.h"
#include "model/history_layout.h"

/* The value of `recorders`, by cgroup id. */
struct shared_recorder {
    struct shared_run_id run_id;
    __u64 started_ns, due_ns; /* CLOCK_MONOTONIC: the run's start, and the next sample or reading */
    __u64 suspended_ns;       /* CLOCK_BOOTTIME less CLOCK_MONOTONIC at the run's start */
    __u64 stacked_majors[6];  /* see struct stacked_drivers */
    /* The kernel's totals at the run's start. The readings' events are the instance's first counters. */
    struct history_reading baseline;
    __u32 switches_counter, migrations_counter; /* 1 + the counter's index; 0 if there is none */
    __u32 heap_runtimes;                        /* a bit for each enum heap_runtime that has started a thread */
    __u32 missing_parts;                        /* the enum shared_totals_part that some reading has lacked */
    struct history_recorder recorder;
};

/* The slots are allocated in chunks as they are first used. A chunk and the kernel's header for it fill one page. */
#define CHUNK_SLOTS 18
#define HISTORY_CHUNKS ((HISTORY_SLOTS + CHUNK_SLOTS - 1) / CHUNK_SLOTS)
#define CHUNK_KEY(cgroup_id, chunk) ((cgroup_id) << 5 | (chunk))

/* The value of `chunks`, by CHUNK_KEY. */
struct shared_chunk {
    struct history_reading slots[CHUNK_SLOTS];
};
