/* The names that a PMU has for its events. */
#pragma once

#include "pmu/pmu.h"

struct pmu_alias {
    const char *terms, *unit;
    double scale;
    bool is_listed; /* in sysfs */
    double retirement_latency;
};

/* From events/, the imported tables or what is known of the core, without regard to case. */
bool pmu_alias(struct pmu *pmu, const char *name, struct pmu_alias *alias);
