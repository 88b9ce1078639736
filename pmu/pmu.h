/* The PMUs in sysfs. Only what is asked for is read. */
#pragma once

#include "pmu/machine.h"

/* config, config1, config2 and config3. */
enum { CONFIG_WORDS = 4 };

struct pmu_field {
    const char *name;
    int word; /* -1 if the PMU has no such field */
    uint64_t bits;
};

struct pmu {
    struct machine *machine;
    const char *name;
    uint32_t type;
    ranges cpus; /* the online ones that it serves */
    bool core;   /* it has the CPU's own counters */
    bool uncore; /* it counts for a whole socket or device */
    LIST(struct pmu_field) fields;
    const struct core_design *design; /* once core.h has found it */
};

/* NULL if there is none of that name. */
struct pmu *pmu_find(struct machine *machine, const char *name);
strings pmu_names(struct machine *machine);
/* None on most virtual machines; several on hybrid Intel and big.LITTLE. */
pmu_list pmu_cores(struct machine *machine);
/* Those that a name stands for: itself, a glob's matches, or for "imc" each "uncore_imc_N". */
pmu_list pmu_match(struct machine *machine, const char *pattern);
bool pmu_name_is_core(const char *name);

const char *pmu_read(const struct pmu *pmu, const char *file);
/* The names in "format" or "events", without the files that only describe an alias. */
strings pmu_entries(const struct pmu *pmu, const char *directory);
/* Whether a user's word could be one of those names, and so is safe in a path. */
bool pmu_is_entry_name(const char *name);

/* NULL if there is no such field, or its file cannot be understood. */
const struct pmu_field *pmu_field(struct pmu *pmu, const char *name);
/* Spreads a value over the field's bits, lowest first. False if it does not fit. */
bool pmu_field_set(const struct pmu_field *field, uint64_t value, uint64_t config[CONFIG_WORDS]);
uint64_t pmu_field_largest(const struct pmu_field *field);
/* 0 for "config" to 3 for "config3", else -1. */
int config_word(const char *name);
