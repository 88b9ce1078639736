/* Advises requests and limits for a container from its runs. docs/advice.md has the rules. */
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
};

/* Passes over a run without resources, and a sum. */
void evidence_add(struct evidence *evidence, const struct report *run);

enum setting { SETTING_CPU_LIMIT, SETTING_CPU_REQUEST, SETTING_MEMORY_LIMIT, SETTING_MEMORY_REQUEST, SETTING_COUNT };
enum fit { FIT_UNKNOWN, FIT_RIGHT, FIT_TOO_LOW, FIT_TOO_HIGH };

static inline bool setting_is_cpu(enum setting setting)
{
    return setting <= SETTING_CPU_REQUEST;
}

struct advice {
    const char *refusal; /* why there is no number; or NULL */
    struct advised_setting {
        double value, current; /* in CPUs or bytes; 0 for none */
        bool is_lower_bound;
        enum fit fit; /* of `current` */
    } settings[SETTING_COUNT];
    strings reasons; /* the evidence, in sentences */
};

struct advice advice_of(struct arena *arena, const struct evidence *evidence);
