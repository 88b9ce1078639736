/* The names that a PMU has for its events. */
#pragma once

#include "pmu/pmu.h"

struct pmu_alias {
    const char *terms, *unit;
    double scale;
    bool from_table;
};

/* From events/ or the imported tables, without regard to case. */
bool pmu_alias(struct pmu *pmu, const char *name, struct pmu_alias *alias);
