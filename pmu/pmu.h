/* Reads the performance monitoring units (PMUs) in /sys/bus/event_source/devices, each on first use. */
#pragma once

#include "pmu/machine.h"

/* config, config1, config2 and config3. */
enum { CONFIG_WORDS = 4 };

/* A file in a PMU's "format" directory: the bits of a config word that a term such as "umask" sets. */
struct pmu_field {
    const char *name;
    int word; /* -1 if the PMU has no such field */
    uint64_t bits;
};

struct pmu {
    struct machine *machine;
    const char *name;
    uint32_t type;
    ranges cpus; /* the online CPUs that it counts on */
    bool core;   /* it has the CPU's own counters */
    bool uncore; /* it counts for a whole socket or device */
    LIST(struct pmu_field) fields;
    const struct core_design *design; /* cached by core_design */
};

/* The PMU called `name`, or NULL. Each call returns the same object. */
struct pmu *pmu_find(struct machine *machine, const char *name);
strings pmu_names(struct machine *machine);
/* The core PMUs with an online CPU, ordered by type. Most VMs have none; hybrid Intel and big.LITTLE have several. */
pmu_list pmu_cores(struct machine *machine);
/* The PMUs that a name or glob matches. "uncore_" and a final number are optional: "imc" matches "uncore_imc_0". */
pmu_list pmu_match(struct machine *machine, const char *pattern);
bool pmu_name_is_core(const char *name);

/* The trimmed contents of a file in the PMU's directory, or NULL. */
const char *pmu_read(const struct pmu *pmu, const char *file);
/* The sorted names in `directory`, "format" or "events", without attribute files such as NAME.scale. */
strings pmu_entries(const struct pmu *pmu, const char *directory);
/* Whether a user's word could be a name from pmu_entries, and so is safe in a path. */
bool pmu_is_entry_name(const char *name);

/* The field `name`, valid until the next call; NULL if the PMU lacks it, or its format cannot be parsed. */
const struct pmu_field *pmu_field(struct pmu *pmu, const char *name);
/* Writes `value` into the field's bits of `config`, lowest bit first. False if the value does not fit. */
bool pmu_field_set(const struct pmu_field *field, uint64_t value, uint64_t config[CONFIG_WORDS]);
uint64_t pmu_field_largest(const struct pmu_field *field);
/* The index of a config word, from 0 for "config" to 3 for "config3"; -1 for any other name. */
int config_word(const char *name);
