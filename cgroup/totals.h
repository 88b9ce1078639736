/* What the kernel has accounted to a container's cgroups since they were made. */
#pragma once

#include "cgroup/anon_peak.h"
#include "cgroup/disks.h"
#include "cgroup/limits.h"

/* What a sandboxed process could not find out for itself. */
struct disk_facts {
    struct stacked_drivers stacked;
    enum disk_coverage coverage;
};

struct disk_facts disk_facts_find(const struct controllers *controllers);

/* One reading of the container's own cgroups. tree.h adds what lies above and inside them. */
struct cgroup_totals {
    struct measurement
        of[RESOURCE_COUNT]; /* one whose file has gone is STATUS_INVALID; memory_anon_peak has no value yet */
    struct limit limits[LIMIT_KINDS];
    struct memory_sample memory; /* if memory_anon_peak has a status with a value */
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

/* Allocates nothing: the reasons are static. */
void totals_read(const struct cgroup_files *files, const struct disk_facts *disks, struct cgroup_totals *totals);
/* Each of these three returns false if the files cannot be read. */
bool totals_read_cpu_time(const struct controllers *controllers, uint64_t *cpu_ns);
bool totals_read_memory_usage(const struct cgroup_files *files, uint64_t *usage);
bool totals_sample_memory(const struct cgroup_files *files, struct memory_sample *sample);
/* Marks the bytes that cgroup v1 has counted, as far as that misses any. */
void totals_mark_v1_io(const struct disk_facts *disks, struct measurement totals[RESOURCE_COUNT]);
/* CPU time is exact. The kernel splits it by where the clock's ticks found the container. */
uint64_t system_time_by_ticks(uint64_t cpu_ns, uint64_t user_ticks, uint64_t system_ticks);
/* Whether the kernel tells this cgroup how long its ancestors' limits held it back, as it does from Linux 6.6. */
bool totals_cover_ancestors(const struct cgroup_files *files);

/* As cgroup v2 tells it, while the cgroup is there. */
enum occupancy { OCCUPANCY_UNKNOWN, OCCUPANCY_POPULATED, OCCUPANCY_EMPTY };
enum occupancy totals_occupancy(const struct cgroup_files *files);
