/* The evidence from which analysis/advice.h advises. */
#pragma once

#include "analysis/needs.h"

/* What the runs of one container have shown so far. Start with all zero; its size does not grow with the runs. */
struct evidence {
    size_t runs;
    uint64_t from, to;    /* wall-clock time */
    uint64_t duration_ns; /* of all runs */
    uint64_t finished_ns; /* of those that ended by themselves, with success or by an OOM kill */
    uint64_t cpu_ns, throttled_ns;

    /* Of the latest run. */
    uint64_t latest_started;
    bool in_kubernetes;
    unsigned host_cpus;
    struct limits limits;
    struct requests requests;

    __u64 demand_ns[DEMAND_BUCKETS]; /* the sum of the histograms */
    bool has_exact_demand;           /* from some run that nothing else kept from the CPUs */
    double least_cpus;               /* the highest need that is only a lower bound */
    double usual_cpus;               /* the highest use of any run in nine tenths of its time */

    struct memory_need memory[MEMORY_RAN_OUT + 1]; /* the highest need, for each kind of evidence */
    uint64_t memory_started[MEMORY_RAN_OUT + 1];   /* the start of the latest run with each kind */
    uint64_t anon_bytes, memory_peak;              /* the highest of any run */
    unsigned heap_runtimes;                        /* of any run; see struct demand */
    bool knows_runtimes;                           /* of some run */
    bool lacks_runs;                               /* those of a node that did not answer */
};

/* All zero for a run without resources, and for a sum. */
struct evidence evidence_of(const struct report *run);
void evidence_merge(struct evidence *evidence, const struct evidence *more);
/* Write and read the members of a JSON object, in which one node sends its evidence to another. */
void evidence_put(struct json_writer *writer, const struct evidence *evidence);
struct evidence evidence_get(const struct json *object);
