/* A run's history under the shared backend: its counts and totals so far, at each step of its timeline. */
#pragma once

#include "bpf/shared_layout.h"

/* The step doubles whenever the run outgrows the samples, and every other one then makes room. */
#define HISTORY_SAMPLES 32
#define HISTORY_FIRST_STEP_NS 125000000

struct history_sample {
    __u64 offset_ns;  /* of the step's end, from the run's start; written last, and 0 in a free slot */
    __u64 taken_ns;   /* CLOCK_MONOTONIC */
    __u64 counted_ns; /* likewise: up to when the values go, which is earlier if the container was on a CPU */
    struct shared_ending totals;
    __u64 values[SHARED_MOST_COUNTERS];
};

/* The value of `histories`, keyed by cgroup id. The samples follow it, each ending after the counters that are loaded.
 */
struct history {
    struct shared_tie tie;
    __u64 started_ns, due_ns; /* CLOCK_MONOTONIC: the run's start, and the end of its present step */
};

#define HISTORY_SAMPLE_SIZE(counters) (__builtin_offsetof(struct history_sample, values) + (counters) * sizeof(__u64))
#define HISTORY_SIZE(counters) (sizeof(struct history) + HISTORY_SAMPLES * HISTORY_SAMPLE_SIZE(counters))

enum history_cgroup { HISTORY_CORE, HISTORY_CPU, HISTORY_MEMORY, HISTORY_IO, HISTORY_CGROUPS };

/* What starts the sampling of a run that has a history. */
struct history_request {
    struct shared_tie tie;
    struct {
        __s64 directory; /* an fd of the caller's; or -1 */
        __u64 id;
    } cgroups[HISTORY_CGROUPS];
};
