/* What the node's containers did in an interval of time, for the annotation oci-perf/summary. */
#pragma once

#include "report/run_set.h"
#include "report/sum.h"

enum { MOST_TOP_CONTAINERS = 50 };

struct top_container {
    char namespace[64], pod[128], name[64];
    double cpu_seconds, ipc, throttled_seconds, memory_peak;
};

struct window {
    struct arena arena;
    uint64_t start;        /* wall-clock */
    report_list baselines; /* the live runs as they were then */
    struct sum *sum;
    struct run_set added;
    bool lacks_some; /* a run's second report had more than the one that was added */
    size_t counted, skipped;
    struct top_container top[MOST_TOP_CONTAINERS + 1];
    size_t top_count;
};

/* Drops what the window held. `live` lies in `arena`, which it takes over. */
void window_begin(struct window *window, uint64_t start, struct arena *arena, report_list live);
/* When the run ends, or when the window does. One that has been added, in whatever guise, is ignored. */
void window_add(struct window *window, const struct report *report);
void window_free(struct window *window);
/* Leaves out containers, then resources, then metrics, until it fits in `room` bytes. */
const char *window_summary(struct arena *arena, struct window *window, uint64_t end, size_t top, size_t room);
/* Whether two summaries differ by more than the wander of their numbers. */
bool summaries_differ(const char *a, const char *b);
