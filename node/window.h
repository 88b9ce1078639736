/* What the node's containers did in an interval of time, for the annotation oci-perf/summary. */
#pragma once

#include "analysis/findings.h"
#include "analysis/run_set.h"
#include "analysis/sum.h"

enum { MOST_TOP_CONTAINERS = 50 };

/* One instant, on each clock. Only runs that are not of this boot are placed by the wall clock, which may step. */
struct moment {
    uint64_t monotonic_ns, boot_ns, wall_ns;
    const char *boot_id;
};

/* The runs of one name in one pod, so that a restarted container stands once. */
struct top_container {
    const char *namespace, *pod, *name;
    double cpu_seconds, throttled_seconds, memory_peak;
    double instructions, cycles;
    bool is_estimate;
};

struct window {
    struct arena arena;
    uint64_t start_ns;     /* CLOCK_MONOTONIC */
    report_list baselines; /* the live runs as they were last read before then */
    struct sum *sum;
    struct run_set added;
    struct nesting nesting;
    bool is_inexact; /* a run's second report had more than the one that was added, or a run came after one inside it */
    size_t counted, skipped;
    size_t findings[CAUSE_COUNT]; /* how many runs had each */
    LIST(struct top_container *) containers;
    void *containers_by_name;
};

/* Drops what the window held. `live` lies in `arena`, which it takes over. */
void window_begin(struct window *window, uint64_t start_ns, struct arena *arena, report_list live);
/* Whether an ended run lasted into the window. */
bool window_overlaps(const struct window *window, const struct report *report, const struct moment *now);
/* When the run ends, or when the window does. One that has been added, in whatever guise, is ignored. */
void window_add(struct window *window, const struct report *report, const struct moment *now);
void window_free(struct window *window);
