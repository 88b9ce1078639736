/* Estimates from one report how much CPU and memory its container needs. docs/advice.md has the rules. */
#pragma once

#include "model/report.h"

/* From the most to the least certain. */
enum certainty { NEED_MEASURED, NEED_INFERRED, NEED_LOWER_BOUND };

struct cpu_need {
    double cpus; /* the least CPU limit that would hardly slow it; 0 if unknown */
    enum certainty certainty;
};

struct cpu_need cpu_need_of(const struct report *report);
/* The least CPU limit under which throttling would add at most 1% to the time of the histogram's work. */
double histogram_least_limit(demand_histogram histogram);

/* Why a need for memory is what it is. */
enum memory_evidence { MEMORY_UNKNOWN, MEMORY_SUFFICED, MEMORY_SUFFICED_AT_LIMIT, MEMORY_THRASHED, MEMORY_RAN_OUT };

struct memory_need {
    enum memory_evidence evidence;
    enum certainty certainty;
    uint64_t bytes;      /* all that it needs, without any margin */
    uint64_t anon_bytes; /* the part that the kernel cannot drop */
    uint64_t too_little; /* the amount in which it thrashed or ran out; else 0 */
    bool is_setups;      /* the runtime's set-up reached that part, and the program may need less */
};

/* `was_short` says that the report has a finding of a memory limit, or of an OOM kill. */
struct memory_need memory_need_of(const struct report *report, bool was_short);
/* The bytes of files that the run read or wrote, without what it had to read again; 0 if unknown. */
uint64_t distinct_file_bytes(const struct report *report);

/* These give a value that a person would set. The first two add a margin. `host_cpus` may be 0 for unknown. */
double cpu_limit_for(double needed_cpus, unsigned host_cpus);
uint64_t memory_limit_for(uint64_t needed_bytes);
double cpus_rounded_up(double cpus);
uint64_t bytes_rounded_up(uint64_t bytes);

/* A value as Kubernetes takes it, such as "1100m" or "96Mi"; or else as podman and Docker do: "1.1" or "96m". */
const char *cpus_setting(struct arena *arena, double cpus, bool for_kubernetes);
const char *memory_setting(struct arena *arena, uint64_t bytes, bool for_kubernetes);
