/* Adds up what the node's containers did in a window of time, for the Node's annotation oci-perf/summary. */
#pragma once

#include "analysis/findings.h"
#include "analysis/run_set.h"
#include "analysis/sum.h"

enum { MOST_TOP_CONTAINERS = 50 };

/* One instant on each clock. The wall clock may jump, and is used only for runs of another boot. */
struct moment {
    uint64_t monotonic_ns, boot_ns, wall_ns;
    const char *boot_id;
};

/* The totals of all runs of one container name in one pod, so that a restarted container appears once. */
struct top_container {
    const char *namespace, *pod, *name;
    const char *now; /* the main cause that holds it back at the window's end; or NULL */
    double cpu_seconds, lost_seconds, throttled_seconds, memory_peak;
    double instructions, cycles;
    bool is_estimate;
};

struct window {
    struct arena arena;
    uint64_t start_ns;     /* CLOCK_MONOTONIC */
    report_list baselines; /* the last readings of the live runs before `start_ns` */
    struct sum *sum;
    struct run_set added;
    struct nesting nesting;
    bool is_inexact; /* a run's later report had more counts, or a run was added after one nested in it */
    size_t counted, skipped;
    size_t findings[CAUSE_COUNT]; /* the number of runs with a finding of each cause */
    size_t now[CAUSE_COUNT];      /* the number of running containers that each cause holds back */
    LIST(struct top_container *) containers;
    void *containers_by_name;
};

/* Empties the window and restarts it. `live` gives the baselines and lies in `arena`, which the window adopts. */
void window_begin(struct window *window, uint64_t start_ns, struct arena *arena, report_list live);
/* Whether an ended run lasted into the window. */
bool window_overlaps(const struct window *window, const struct report *report, const struct moment *now);
/* Adds the run's part in the window. Call when the run or the window ends; a run that was added is ignored. */
void window_add(struct window *window, const struct report *report, const struct moment *now);
void window_free(struct window *window);
