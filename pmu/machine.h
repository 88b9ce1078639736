/*
 * Describes the CPUs of this machine, or of another from a copy of its /sys and /proc. Facts are read on first use.
 * Functions that take a machine, or one of its PMUs, allocate their results in the machine's arena.
 */
#pragma once

#include "base/error.h"
#include "base/ranges.h"

struct pmu;
typedef LIST(struct pmu *) pmu_list;

/* Set the first three members, and zero the rest. */
struct machine {
    struct arena *arena;
    const char *root;       /* the directory that holds the copy; NULL for this machine */
    const char *tables_dir; /* holds the imported vendor tables; may be NULL */

    /* Private. */
    ranges online;
    pmu_list known, cores;
    bool cores_listed;
    const char *cpu_id;
    bool is_x86_guest; /* known with the id */
    struct event_table {
        struct table_header *header; /* the start of the mapped vendor tables; NULL unless they are loaded */
        size_t size;
    } table;
    const char *event_table_problem;
    int *tracepoints; /* the fd of tracefs's "events", once opened */
};

/* Unmaps the vendor tables, and closes tracefs. Results in the arena stay valid. */
void machine_close(struct machine *machine);
#define SCOPED_MACHINE CLEANUP(machine_close) struct machine

/* Empty if sysfs cannot be read. */
ranges machine_online_cpus(struct machine *machine);
/* Whether the NMI watchdog is on, which takes one hardware counter. */
bool machine_has_watchdog(struct machine *machine);
/* Whether CPUID reports a hypervisor. Always false on Arm. */
bool machine_is_x86_guest(struct machine *machine);

/* The CPU's id, such as "GenuineIntel-6-8F-8", or on Arm a MIDR such as "0x00000000410fd4f1"; "" if unknown. */
const char *machine_cpu_id(struct machine *machine);
/* The Main ID Register of an Arm CPU, or 0. */
uint64_t machine_midr(struct machine *machine, int cpu);
#define MIDR_VERSION_BITS UINT64_C(0xf0000f)
/* The CPU's model name, for people; else its id. */
const char *machine_cpu_name(struct machine *machine);

/* Whether the regex matches `id` whole, which sets `needed_stepping`, or matches all but its stepping. */
bool x86_id_matches(const char *pattern, const char *id, bool *needed_stepping);
/* Whether `midr` is the same part as the MIDR in `pattern`, in the same or a later revision. */
bool midr_matches(const char *pattern, uint64_t midr);
/* Matches the machine's id with x86_id_matches or midr_matches, as perf's strcmp_cpuid_str does. */
bool machine_cpu_matches(struct machine *machine, const char *pattern);

/*
 * Evaluates a formula's #literal, given without '#'. `core_pmu` is the formula's PMU on a hybrid CPU, or NULL. Fails if
 * there is no such literal, or the machine does not reveal its value.
 */
int machine_literal(struct machine *machine, const char *core_pmu, const char *name, double *value,
                    struct error *error);
/* Whether `name` is a #literal, even if this machine does not reveal its value. */
bool literal_exists(const char *name);
