/* The machine whose PMUs are described: this one, or the sys/ and proc/ of another. Each part is read on first use. */
#pragma once

#include "base/error.h"
#include "base/ranges.h"

struct pmu;
typedef LIST(struct pmu *) pmu_list;

struct machine {
    struct arena *arena;
    const char *root;       /* NULL for this machine */
    const char *tables_dir; /* may be NULL */

    /* Private. */
    ranges online;
    pmu_list known, cores;
    bool cores_listed;
    const char *cpu_id;
    bool is_x86_guest; /* known with the id */
    struct table {
        void *mapping; /* NULL unless the vendor tables are loaded */
        size_t size;
    } table;
    const char *table_problem;
    int *tracepoints;
};

/* Lets go of files; what is in the arena stays valid. */
void machine_close(struct machine *machine);
#define SCOPED_MACHINE CLEANUP(machine_close) struct machine

ranges machine_online_cpus(struct machine *machine);
bool machine_has_watchdog(struct machine *machine);
/* Whether the CPU says that it runs under a hypervisor. An Arm CPU does not tell. */
bool machine_is_x86_guest(struct machine *machine);

/* "GenuineIntel-6-8F-8", or on Arm a MIDR such as "0x00000000410fd4f1". "" if unknown. */
const char *machine_cpu_id(struct machine *machine);
/* The MIDR of one CPU, or 0. */
uint64_t machine_midr(struct machine *machine, int cpu);
#define MIDR_VERSION_BITS UINT64_C(0xf0000f)
/* For people. */
const char *machine_cpu_name(struct machine *machine);

/* Whether a regular expression covers the whole of an x86 id, or all of it but the stepping. */
bool x86_id_matches(const char *pattern, const char *id, bool *needed_stepping);
/* Whether a MIDR is of the same part as the pattern, in that version or a later one. */
bool midr_matches(const char *pattern, uint64_t midr);
/* A formula's strcmp_cpuid_str: one of the two above. */
bool machine_cpu_matches(struct machine *machine, const char *pattern);

/* The value of a formula's #literal, named without the '#'. `core_pmu` is that of the formula on a hybrid, or NULL. */
int machine_literal(struct machine *machine, const char *core_pmu, const char *name, double *value,
                    struct error *error);
/* Whether a #literal has that name, even if this machine does not tell its value. */
bool literal_exists(const char *name);
