/* The timeline samples of the shared backend: a run's counts and cgroup totals so far, at the end of each step. */
#pragma once

#include "bpf/shared_layout.h"

/* The step doubles whenever the samples are used up, and every second sample is then overwritten. */
#define SHARED_SAMPLES 32
#define SHARED_FIRST_STEP_NS 125000000

struct shared_sample {
    __u64 offset_ns;  /* from the run's start to the step's end; written last, and 0 in a free slot */
    __u64 taken_ns;   /* CLOCK_MONOTONIC */
    __u64 counted_ns; /* the time up to which `values` count; before `taken_ns` if the container was running */
    struct shared_totals totals;
    __u64 values[SHARED_MOST_COUNTERS];
};

/* The value of `histories`, by cgroup id. The samples follow it; their `values` end after the loaded counters. */
struct shared_samples {
    struct shared_run_id run_id;
    __u64 started_ns, due_ns; /* CLOCK_MONOTONIC: the run's start, and the end of its present step */
};

#define SHARED_SAMPLE_SIZE(counters) (__builtin_offsetof(struct shared_sample, values) + (counters) * sizeof(__u64))
#define SHARED_SAMPLES_SIZE(counters) (sizeof(struct shared_samples) + SHARED_SAMPLES * SHARED_SAMPLE_SIZE(counters))

enum sampled_cgroup { SAMPLED_CORE, SAMPLED_CPU, SAMPLED_MEMORY, SAMPLED_IO, SAMPLED_PIDS, SAMPLED_CGROUPS };

/* The argument of start_sampling and start_recording. The run must have its entry in `histories` or `recorders`. */
struct sampling_request {
    struct shared_run_id run_id;
    struct {
        __s64 directory; /* the caller's fd of the cgroup's directory, or -1 */
        __u64 id;
    } cgroups[SAMPLED_CGROUPS];
};
