/* A run's entries in the shared backend's map of endings: the totals of its cgroups as each was removed. */
#pragma once

#include "cgroup/limits.h"
#include "cgroup/totals.h"
#include "source/shared_maps.h"

void endings_register(const struct shared *shared, const struct controllers *controllers, struct shared_tie run);
/* Fills in each total that is STATUS_INVALID and each limit that is unknown, if an ending has it. */
void endings_read(const struct shared *shared, const struct controllers *controllers, uint64_t token,
                  const struct stacked_drivers *stacked, struct cgroup_totals *totals, struct own_limits *limits);
void endings_unregister(const struct shared *shared, const struct controllers *controllers, uint64_t token);
/* Those of one that has the parts of every hierarchy. What it lacks is STATUS_INVALID. */
void ending_totals(const struct shared_ending *ending, const struct stacked_drivers *stacked,
                   struct total totals[RESOURCE_COUNT]);
