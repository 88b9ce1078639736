/*
 * Reads the cgroup totals that the shared backend's BPF programs record at the container's exec, and when each of its
 * cgroups is removed. If the instance lacks those maps, these functions do nothing.
 */
#pragma once

#include "bpf/shared_maps.h"
#include "cgroup/tree.h"

/* Adds entries for the run's cgroups. Memory sampling goes on from `anon_peak`. See struct shared_tree for the rest. */
void final_totals_register(const struct shared *shared, const struct controllers *controllers, struct shared_run_id run,
                           const struct anon_peak *anon_peak, bool is_from_birth);
/* Deletes the run's entries. */
void final_totals_unregister(const struct shared *shared, const struct controllers *controllers,
                             struct shared_run_id run);
/* Deletes the entries of all runs that the backend does not count. */
void final_totals_delete_orphans(const struct shared *shared);

/* Fills in each total that is STATUS_INVALID, and the limits, from the cgroups that have been removed. */
void final_totals_read(const struct shared *shared, const struct controllers *controllers, uint64_t token,
                       const struct disk_facts *disks, struct cgroup_totals *totals);
/*
 * Completes `totals` from the map `trees`, after final_totals_read. Also replaces the figures for removed inner cgroups
 * in `tree`, and the memory samples in `anon_peak`, with those that the BPF programs have gathered.
 */
void final_totals_read_trees(const struct shared *shared, const struct controllers *controllers, uint64_t token,
                             struct cgroup_totals *totals, struct tree *tree, struct anon_peak *anon_peak);
/* Gives the totals at the exec; a total that was not taken is STATUS_INVALID. False if none were recorded. */
bool final_totals_read_setup(const struct shared *shared, struct shared_run_id run,
                             const struct stacked_drivers *stacked, struct measurement totals[RESOURCE_COUNT]);
/* Converts a record that covers every cgroup hierarchy. A total that the record lacks is STATUS_INVALID. */
void final_totals_convert(const struct shared_totals *record, const struct stacked_drivers *stacked,
                          struct measurement totals[RESOURCE_COUNT]);
