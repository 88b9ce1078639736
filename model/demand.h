/* What a container would use if no limit held it back, as far as samples have shown that. */
#pragma once

#include "base/json_writer.h"
#include "model/heap_runtime.h"

/* The CPU time of those periods of 100 ms in which the container wanted about `cpus` CPUs. */
struct demand_bucket {
    double cpus;
    uint64_t cpu_ns;
};

typedef LIST(struct demand_bucket) demand_histogram;

struct demand {
    demand_histogram histogram; /* empty in a window of a run */
    double throttled_cpus;      /* how many CPUs it wanted while it was throttled, on average; 0 if unknown */
    bool knows_cache;
    uint64_t cache_bytes;   /* the peak of its kernel memory, and of the page cache that it had mapped or used twice */
    bool hides_reuse;       /* the kernel's multi-generational LRU does not show which page cache was used twice */
    uint64_t file_bytes;    /* in a window: the whole run's distinct_file_bytes. Not stored. */
    unsigned heap_runtimes; /* a bit for each enum heap_runtime that ran in the container */
    bool knows_runtimes;    /* no other can have run for long */
};

/* Write and read the member "demand" of a report. Nothing is written if nothing is known. */
void demand_put(struct json_writer *writer, const struct demand *demand);
struct demand demand_get(struct arena *arena, const struct json *report);
