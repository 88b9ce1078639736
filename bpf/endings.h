/* A run's entries in the maps of endings.bpf.c: the totals of its cgroups at the exec, and as each was removed. */
#pragma once

#include "bpf/shared_maps.h"
#include "cgroup/tree.h"

/* The kernel goes on sampling the container's memory from `anon_peak`. See struct shared_tree for `is_from_birth`. */
void endings_register(const struct shared *shared, const struct controllers *controllers, struct shared_tie run,
                      const struct anon_peak *anon_peak, bool is_from_birth);
void endings_unregister(const struct shared *shared, const struct controllers *controllers, struct shared_tie run);
/* Removes the entries of all runs that have no account. */
void endings_collect(const struct shared *shared);

/* Fills in each total that is STATUS_INVALID and each limit that is unknown, if an ending has it. */
void endings_read(const struct shared *shared, const struct controllers *controllers, uint64_t token,
                  const struct disk_facts *disks, struct cgroup_totals *totals);
/*
 * Adds to `totals` what endings_read cannot, and replaces what `tree` and `anon_peak` know of removed cgroups and of
 * samples with what the kernel has seen. Changes nothing if this load does not follow those.
 */
void endings_read_trees(const struct shared *shared, const struct controllers *controllers, uint64_t token,
                        struct cgroup_totals *totals, struct tree *tree, struct anon_peak *anon_peak);
/* The totals at the exec, of which those that were not taken are STATUS_INVALID. False if there are none. */
bool endings_read_setup(const struct shared *shared, struct shared_tie run, const struct stacked_drivers *stacked,
                        struct measurement totals[RESOURCE_COUNT]);
/* Those of one that has the parts of every hierarchy. What it lacks is STATUS_INVALID. */
void ending_totals(const struct shared_ending *ending, const struct stacked_drivers *stacked,
                   struct measurement totals[RESOURCE_COUNT]);
