/* What the kernel has accounted to a container's cgroups since they were made. */
#pragma once

#include "base/resource.h"
#include "cgroup/disks.h"
#include "cgroup/files.h"

/* What a sandboxed process could not find out for itself. */
struct disk_facts {
    struct stacked_drivers stacked;
    bool are_uncounted; /* see v1_counts_disk_bytes */
};

struct disk_facts disk_facts_find(const struct controllers *controllers);

struct cgroup_totals {
    struct total of[RESOURCE_COUNT]; /* one whose file has gone is STATUS_INVALID */
    uint64_t own_throttled_ns;       /* the part of its throttling that its own limit caused */
};

/* Allocates nothing: the reasons are static. */
void totals_read(const struct cgroup_files *files, const struct disk_facts *disks, struct cgroup_totals *totals);
void mark_v1_writes(struct total *written);
/* CPU time is exact. The kernel splits it by where the clock's ticks found the container. */
uint64_t system_time_by_ticks(uint64_t cpu_ns, uint64_t user_ticks, uint64_t system_ticks);
/* From a cpu.stat or a cpu.stat.local of either version. */
bool throttling_parse(const char *contents, uint64_t *throttled_ns);
/* Whether the kernel tells this cgroup how long its ancestors' limits held it back, as it does from Linux 6.6. */
bool totals_cover_ancestors(const struct cgroup_files *files);

/* As cgroup v2 tells it, while the cgroup is there. */
enum occupancy { OCCUPANCY_UNKNOWN, OCCUPANCY_POPULATED, OCCUPANCY_EMPTY };
enum occupancy totals_occupancy(const struct cgroup_files *files);
