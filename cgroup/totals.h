/* Reads the totals that the kernel has kept for a container's cgroups since their creation. */
#pragma once

#include "cgroup/anon_peak.h"
#include "cgroup/disks.h"
#include "cgroup/limits.h"
#include "model/history_layout.h"

/* Facts about the machine's disks. Find them before entering a sandbox, which hides their files. */
struct disk_facts {
    struct stacked_drivers stacked;
    enum disk_coverage coverage;
};

struct disk_facts disk_facts_find(const struct controllers *controllers);

/* One reading of the container's own cgroups. tree.h adds what lies above and inside them. */
struct cgroup_totals {
    /* STATUS_INVALID if the file is gone. memory_anon_peak is 0 until run_totals_estimate_anon_peak. */
    struct measurement of[RESOURCE_COUNT];
    struct limit limits[LIMIT_KINDS];
    struct memory_sample memory; /* set only if the status of memory_anon_peak has a value */
    uint64_t unused_cache;       /* as in struct history_memory */
    uint64_t own_throttled_ns;   /* the part of its throttling that its own limit caused */
    uint64_t oom_group_kills;    /* OOM kills that took all of a cgroup's processes */
    bool hangs_at_memory_limit;
    /* The OOM kills, or the refused forks, are those of this cgroup's own tasks, whichever limit caused them. */
    bool oom_kills_are_local, refusals_are_local;
};

/* The set of files that the functions below read. */
#define TOTALS_FILES                                                                                                   \
    (((1U << FILE_COUNT) - 1) &                                                                                        \
     ~(FILE_BIT(MEMORY_LOCAL_EVENTS) | FILE_BIT(V1_MEMORY_FAILURES) | FILE_BIT(V1_SWAP_FAILURES)))

/* Takes one reading. A total that cannot be read gets a status and a static reason. Allocates nothing. */
void totals_read(const struct cgroup_files *files, const struct disk_facts *disks, struct cgroup_totals *totals);
/* These read only CPU time, only memory use in bytes, or one memory sample. False if the files cannot be read. */
bool totals_read_cpu_time(const struct controllers *controllers, uint64_t *cpu_ns);
bool totals_read_memory_usage(const struct cgroup_files *files, uint64_t *usage);
bool totals_sample_memory(const struct cgroup_files *files, struct memory_sample *sample);
/* Updates `sample`, except for its offset. The limit is read again only if it has throttled since. */
void totals_sample_demand(const struct cgroup_files *files, struct demand_sample *sample);
/*
 * Whether the cgroup's CPU time and pressure are still those of `totals`, so that no task of it has wanted to run.
 * `was_idle` says that the previous call found that too: a task cannot begin to wait for memory or a disk unless it
 * runs.
 */
bool totals_are_unchanged(const struct cgroup_files *files, const struct measurement totals[RESOURCE_COUNT],
                          bool was_idle);
/* Marks the I/O totals of cgroup v1 as incomplete or unsupported, where v1 does not count all bytes. */
void totals_mark_v1_io(const struct disk_facts *disks, struct measurement totals[RESOURCE_COUNT]);
/* The system time within the exact `cpu_ns`, in proportion to the timer ticks, as the kernel splits it. */
uint64_t system_time_by_ticks(uint64_t cpu_ns, uint64_t user_ticks, uint64_t system_ticks);
/* Whether the cgroup's throttled time includes throttling by its ancestors, as it does from Linux 6.6. */
bool totals_cover_ancestors(const struct cgroup_files *files);

/* Whether a cgroup has processes, by its cgroup.events. Unknown on v1, and once the cgroup is gone. */
enum occupancy { OCCUPANCY_UNKNOWN, OCCUPANCY_POPULATED, OCCUPANCY_EMPTY };
enum occupancy totals_occupancy(const struct cgroup_files *files);
