#include "source/endings.h"

#include "source/pins.h"

#include <unistd.h>

static struct shared_key key_of(const struct cgroup *cgroup)
{
    return (struct shared_key){cgroup->hierarchy, cgroup->id};
}

/* Every controller that is on cgroup v2 shares the core's entry. */
static bool has_own_entry(const struct controllers *controllers, enum controller controller)
{
    const struct cgroup *cgroup = &controllers->of[controller];

    return cgroup->directory && (controller == CONTROLLER_CORE || cgroup->version == 1);
}

void endings_register(const struct shared *shared, const struct controllers *controllers, struct shared_tie run)
{
    for (enum controller controller = 0; controller < CONTROLLER_COUNT; controller++) {
        const struct shared_key key = key_of(&controllers->of[controller]);

        if (shared->endings >= 0 && has_own_entry(controllers, controller))
            map_replace(shared->endings, &key, &(struct shared_ending){.tie = run});
    }
}

void endings_unregister(const struct shared *shared, const struct controllers *controllers, uint64_t token)
{
    for (enum controller controller = 0; controller < CONTROLLER_COUNT; controller++)
        if (has_own_entry(controllers, controller))
            shared_untie(shared->endings, key_of(&controllers->of[controller]), token);
}

static struct disk_bytes add_up_disks(const struct shared_ending *ending, const struct stacked_drivers *stacked)
{
    struct disk_sums sums = {0};

    for (size_t i = 0; i < ENDING_MOST_DISKS; i++)
        disk_sums_add(&sums, stacked, ending->disks[i].major,
                      (struct disk_bytes){ending->disks[i].read, ending->disks[i].written});
    return disk_sums_result(&sums);
}

static void take_ending(const struct shared_ending *ending, enum controller controller,
                        const struct stacked_drivers *stacked, struct total *totals)
{
    uint64_t system_ns = system_time_by_ticks(ending->cpu_ns, ending->user_ticks_ns, ending->system_ticks_ns);
    struct disk_bytes bytes = add_up_disks(ending, stacked);
    const struct {
        enum controller controller;
        enum shared_ending_part part;
        uint64_t value;
    } found[RESOURCE_COUNT] = {
        [RESOURCE_CPU_USER] = {CONTROLLER_CORE, ENDING_CPU_TIME, excess(ending->cpu_ns, system_ns)},
        [RESOURCE_CPU_SYSTEM] = {CONTROLLER_CORE, ENDING_CPU_TIME, system_ns},
        [RESOURCE_CPU_THROTTLED] = {CONTROLLER_CPU, ENDING_THROTTLING,
                                    MAX(ending->throttled_ns, ending->local_throttled_ns)},
        [RESOURCE_CPU_PRESSURE] = {CONTROLLER_CORE, ENDING_PRESSURE, ending->cpu_some_ns},
        [RESOURCE_CPU_STARVED] = {CONTROLLER_CORE, ENDING_PRESSURE, ending->cpu_full_ns},
        [RESOURCE_MEMORY_PRESSURE] = {CONTROLLER_CORE, ENDING_PRESSURE, ending->memory_some_ns},
        [RESOURCE_IO_PRESSURE] = {CONTROLLER_CORE, ENDING_PRESSURE, ending->io_some_ns},
        [RESOURCE_MEMORY_PEAK] = {CONTROLLER_MEMORY, ENDING_MEMORY, ending->peak_pages * (unsigned)getpagesize()},
        [RESOURCE_MEMORY_REFAULTS] = {CONTROLLER_MEMORY, ENDING_REFAULTS, ending->refaults},
        [RESOURCE_OOM_KILLS] = {CONTROLLER_MEMORY, ENDING_MEMORY, ending->oom_kills},
        [RESOURCE_IO_READ] = {CONTROLLER_IO, ENDING_IO, bytes.read},
        [RESOURCE_IO_WRITTEN] = {CONTROLLER_IO, ENDING_IO, bytes.written},
        [RESOURCE_PIDS_PEAK] = {CONTROLLER_PIDS, ENDING_PIDS, ending->peak_pids},
    };

    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        if (totals[i].status != STATUS_INVALID || found[i].controller != controller || !(ending->parts & found[i].part))
            continue;
        totals[i] = (struct total){found[i].value, STATUS_COUNTED, NULL};
        if (ending->had_children && found[i].part & (ENDING_CPU_TIME | ENDING_REFAULTS | ENDING_IO))
            totals[i] = (struct total){found[i].value, STATUS_INCOMPLETE,
                                       "the last seconds of the cgroups inside the container may be missing"};
    }
}

void ending_totals(const struct shared_ending *ending, const struct stacked_drivers *stacked,
                   struct total totals[RESOURCE_COUNT])
{
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        totals[i] = (struct total){0, STATUS_INVALID, NULL};
    for (enum controller controller = 0; controller < CONTROLLER_COUNT; controller++)
        take_ending(ending, controller, stacked, totals);
}

static double as_limit(uint64_t value, uint64_t least_for_none)
{
    return value < least_for_none ? (double)value : 0;
}

static void take_limit(const struct shared_ending *ending, enum controller controller, struct own_limits *limits)
{
    enum { BEYOND_ALL_PIDS = (4 << 20) + 1 };
    unsigned page = (unsigned)getpagesize();

    if (controller == CONTROLLER_CPU && ending->parts & ENDING_THROTTLING)
        limits->cpus =
            (struct own_limit){true, as_limit(ending->quota_ns, INT64_MAX) / (double)MAX(ending->period_ns, 1)};
    if (controller == CONTROLLER_MEMORY && ending->parts & ENDING_MEMORY)
        limits->memory_bytes = (struct own_limit){true, as_limit(ending->most_pages * page, INT64_MAX / 2)};
    if (controller == CONTROLLER_PIDS && ending->parts & ENDING_PIDS)
        limits->pids = (struct own_limit){true, as_limit(ending->most_pids, BEYOND_ALL_PIDS)};
}

void endings_read(const struct shared *shared, const struct controllers *controllers, uint64_t token,
                  const struct stacked_drivers *stacked, struct cgroup_totals *totals, struct own_limits *limits)
{
    for (enum controller controller = 0; shared->endings >= 0 && controller < CONTROLLER_COUNT; controller++) {
        const struct cgroup *cgroup = &controllers->of[controller];
        const struct shared_key key = key_of(cgroup);
        struct shared_ending ending;

        if (!cgroup->directory || !map_lookup(shared->endings, &key, &ending) || ending.tie.token != token)
            continue;
        take_ending(&ending, controller, stacked, totals->of);
        take_limit(&ending, controller, limits);
        if (controller == CONTROLLER_CPU && ending.parts & ENDING_THROTTLING)
            totals->own_throttled_ns = ending.throttled_ns;
        if (controller == CONTROLLER_IO && cgroup->version == 1)
            mark_v1_writes(&totals->of[RESOURCE_IO_WRITTEN]);
    }
}
