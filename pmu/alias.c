#include "pmu/alias.h"

#include "pmu/core.h"
#include "pmu/table.h"

#include <strings.h>

static bool sysfs_alias(struct pmu *pmu, const char *name, struct pmu_alias *alias)
{
    struct arena *arena = pmu->machine->arena;

    *alias = (struct pmu_alias){.terms = pmu_read(pmu, arena_printf(arena, "events/%s", name)), .is_listed = true};
    if (!alias->terms)
        return false;
    alias->unit = pmu_read(pmu, arena_printf(arena, "events/%s.unit", name));
    if (!parse_double(pmu_read(pmu, arena_printf(arena, "events/%s.scale", name)), &alias->scale))
        alias->scale = 1;
    return true;
}

static bool table_alias(struct pmu *pmu, const char *name, struct pmu_alias *alias)
{
    table_rows rows = table_find(pmu->machine, TABLE_EVENTS, name);

    each (row, rows) {
        if (*row->pmu && !same(row->pmu, pmu->name))
            continue;
        char *unit;
        double scale = strtod(row->scale_unit, &unit);

        *alias = (struct pmu_alias){row->definition, unit, unit == row->scale_unit ? 1 : scale,
                                    .retirement_latency = strtod(row->retirement_latency, NULL)};
        return true;
    }
    return false;
}

bool pmu_alias(struct pmu *pmu, const char *name, struct pmu_alias *alias)
{
    if (!pmu_is_entry_name(name))
        return false;
    if (sysfs_alias(pmu, name, alias))
        return true;
    if (pmu->core && table_alias(pmu, name, alias))
        return true;

    strings names = pmu_entries(pmu, "events");
    each (other, names)
        if (strcasecmp(*other, name) == 0)
            return sysfs_alias(pmu, *other, alias);
    *alias = (struct pmu_alias){.terms = pmu->core ? core_known_event(pmu, name) : NULL, .scale = 1};
    return alias->terms;
}
