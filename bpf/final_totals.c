#include "bpf/final_totals.h"

#include "bpf/pins.h"

#include <unistd.h>

#define LAGGING "the last seconds of the cgroups inside the container may be missing"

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

void final_totals_register(const struct shared *shared, const struct controllers *controllers, struct shared_run_id run,
                           const struct anon_peak *anon_peak, bool is_from_birth)
{
    const struct cgroup *memory = &controllers->of[CONTROLLER_MEMORY];
    const struct shared_tree tree = {run, .is_from_birth = is_from_birth,
                                     .memory_cgroup_id = memory->directory ? memory->id : 0, .anon_peak = *anon_peak};

    for (enum controller controller = 0; shared->endings >= 0 && controller < CONTROLLER_COUNT; controller++) {
        const struct shared_key key = key_of(&controllers->of[controller]);

        if (!has_own_entry(controllers, controller))
            continue;
        map_replace(shared->trees, &key, &tree);
        map_replace(shared->endings, &key, &(struct shared_totals){.run_id = run});
    }
}

static struct shared_key key_of_setup(struct shared_run_id run)
{
    return (struct shared_key){0, run.cgroup_id};
}

void final_totals_unregister(const struct shared *shared, const struct controllers *controllers,
                             struct shared_run_id run)
{
    shared_delete_entry(shared->setups, key_of_setup(run), run.token);
    for (enum controller controller = 0; controller < CONTROLLER_COUNT; controller++) {
        if (!has_own_entry(controllers, controller))
            continue;
        shared_delete_entry(shared->endings, key_of(&controllers->of[controller]), run.token);
        shared_delete_entry(shared->trees, key_of(&controllers->of[controller]), run.token);
    }
}

void final_totals_delete_orphans(const struct shared *shared)
{
    shared_delete_orphans(shared, shared->endings);
    shared_delete_orphans(shared, shared->trees);
    shared_delete_orphans(shared, shared->setups);
}

static struct disk_bytes add_up_disks(const struct shared_totals *record, const struct stacked_drivers *stacked)
{
    struct disk_sums sums = {0};

    for (size_t i = 0; i < TOTALS_MOST_DISKS; i++)
        disk_sums_add(&sums, stacked, record->disks[i].major,
                      (struct disk_bytes){record->disks[i].read, record->disks[i].written});
    return disk_sums_result(&sums);
}

static void take_record(const struct shared_totals *record, enum controller controller,
                        const struct stacked_drivers *stacked, struct measurement *totals)
{
    uint64_t system_ns = system_time_by_ticks(record->cpu_ns, record->user_ticks_ns, record->system_ticks_ns);
    struct disk_bytes bytes = add_up_disks(record, stacked);
    const struct {
        enum controller controller;
        enum shared_totals_part part;
        uint64_t value;
    } found[RESOURCE_COUNT] = {
        [RESOURCE_CPU_USER] = {CONTROLLER_CORE, TOTALS_CPU_TIME, excess(record->cpu_ns, system_ns)},
        [RESOURCE_CPU_SYSTEM] = {CONTROLLER_CORE, TOTALS_CPU_TIME, system_ns},
        [RESOURCE_CPU_THROTTLED] = {CONTROLLER_CPU, TOTALS_THROTTLING,
                                    MAX(record->throttled_ns, record->local_throttled_ns)},
        [RESOURCE_CPU_PRESSURE] = {CONTROLLER_CORE, TOTALS_PRESSURE, record->cpu_some_ns},
        [RESOURCE_CPU_STARVED] = {CONTROLLER_CORE, TOTALS_PRESSURE, record->cpu_full_ns},
        [RESOURCE_MEMORY_PRESSURE] = {CONTROLLER_CORE, TOTALS_PRESSURE, record->memory_some_ns},
        [RESOURCE_IO_PRESSURE] = {CONTROLLER_CORE, TOTALS_PRESSURE, record->io_some_ns},
        [RESOURCE_MEMORY_PEAK] = {CONTROLLER_MEMORY, TOTALS_MEMORY, record->peak_pages * (unsigned)getpagesize()},
        [RESOURCE_MEMORY_REFAULTS] = {CONTROLLER_MEMORY, TOTALS_REFAULTS, record->refaults},
        [RESOURCE_OOM_KILLS] = {CONTROLLER_MEMORY, TOTALS_MEMORY, record->oom_kills},
        [RESOURCE_IO_READ] = {CONTROLLER_IO, TOTALS_IO, bytes.read},
        [RESOURCE_IO_WRITTEN] = {CONTROLLER_IO, TOTALS_IO, bytes.written},
        [RESOURCE_PIDS_PEAK] = {CONTROLLER_PIDS, TOTALS_PIDS, record->peak_pids},
    };

    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        if (totals[i].status != STATUS_INVALID || found[i].controller != controller || !(record->parts & found[i].part))
            continue;
        totals[i] = (struct measurement){found[i].value, STATUS_COUNTED, .reason = NULL};
        if (record->had_children && found[i].part & (TOTALS_CPU_TIME | TOTALS_REFAULTS | TOTALS_IO))
            totals[i] = (struct measurement){found[i].value, STATUS_INCOMPLETE, .reason = LAGGING};
    }
}

void final_totals_convert(const struct shared_totals *record, const struct stacked_drivers *stacked,
                          struct measurement totals[RESOURCE_COUNT])
{
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        totals[i] = (struct measurement){.status = STATUS_INVALID};
    for (enum controller controller = 0; controller < CONTROLLER_COUNT; controller++)
        take_record(record, controller, stacked, totals);
}

static double as_limit(uint64_t value, uint64_t least_for_none)
{
    return value < least_for_none ? (double)value : 0;
}

static void take_limit(const struct shared_totals *record, enum controller controller, struct limit limits[LIMIT_KINDS])
{
    unsigned page = (unsigned)getpagesize();

    if (controller == CONTROLLER_CPU && record->parts & TOTALS_THROTTLING)
        limits[LIMIT_CPU] = (struct limit){
            true, as_limit(record->quota_ns, INT64_MAX) / (double)MAX(record->period_ns, 1), record->period_ns};
    if (controller == CONTROLLER_MEMORY && record->parts & TOTALS_MEMORY)
        limits[LIMIT_MEMORY] = (struct limit){true, .value = as_limit(record->most_pages * page, INT64_MAX / 2)};
    if (controller == CONTROLLER_PIDS && record->parts & TOTALS_PIDS)
        limits[LIMIT_PIDS] = (struct limit){true, .value = as_limit(record->most_pids, BEYOND_ALL_PIDS)};
}

void final_totals_read(const struct shared *shared, const struct controllers *controllers, uint64_t token,
                       const struct disk_facts *disks, struct cgroup_totals *totals)
{
    for (enum controller controller = 0; shared->endings >= 0 && controller < CONTROLLER_COUNT; controller++) {
        const struct cgroup *cgroup = &controllers->of[controller];
        const struct shared_key key = key_of(cgroup);
        struct shared_totals record;

        if (!cgroup->directory || !map_lookup(shared->endings, &key, &record) || record.run_id.token != token)
            continue;
        take_record(&record, controller, &disks->stacked, totals->of);
        take_limit(&record, controller, totals->limits);
        if (controller == CONTROLLER_CPU && record.parts & TOTALS_THROTTLING)
            totals->own_throttled_ns = record.throttled_ns;
    }
}

/* Uses the throttling recorded at the removal: since then an ancestor may have gone, or throttled other containers. */
static void take_ancestors_throttling(const struct shared_tree *entry, ancestor_list ancestors)
{
    each (ancestor, ancestors) {
        if (ancestor->kind != LIMIT_CPU || ancestor->levels_up - 1 >= TREE_MOST_ANCESTORS)
            continue;
        ancestor->hits = MAX(entry->ancestors_throttled_ns[ancestor->levels_up - 1], ancestor->first_hits);
        ancestor->is_current = true;
    }
}

static void replace_lagging(struct measurement *total, uint64_t value)
{
    if (total->status == STATUS_INCOMPLETE && same(total->reason, LAGGING))
        *total = (struct measurement){value, STATUS_COUNTED, .reason = NULL};
}

static void take_usage(const struct shared_tree *entry, struct measurement *totals)
{
    const struct shared_usage *usage = &entry->usage;
    uint64_t system_ns = system_time_by_ticks(usage->cpu_ns, usage->user_ticks_ns, usage->system_ticks_ns);

    if (entry->parts & TOTALS_CPU_TIME) {
        replace_lagging(&totals[RESOURCE_CPU_USER], excess(usage->cpu_ns, system_ns));
        replace_lagging(&totals[RESOURCE_CPU_SYSTEM], system_ns);
    }
    if (entry->parts & TOTALS_REFAULTS)
        replace_lagging(&totals[RESOURCE_MEMORY_REFAULTS], usage->refaults);
    for (enum resource i = RESOURCE_IO_READ; entry->parts & TOTALS_IO && i <= RESOURCE_IO_WRITTEN; i++)
        replace_lagging(&totals[i], totals[i].value);
}

static void take_tree(const struct shared_tree *entry, struct cgroup_totals *totals, struct tree *tree)
{
    take_usage(entry, totals->of);
    inner_totals_add(&tree->inner.removed, &entry->removed);
    if (entry->parts & TOTALS_THROTTLING)
        take_ancestors_throttling(entry, tree->ancestors);
    if (entry->parts & TOTALS_MEMORY_SAMPLE) {
        totals->of[RESOURCE_MEMORY_ANON_PEAK] = (struct measurement){.status = STATUS_COUNTED};
        totals->memory = entry->memory;
        totals->oom_group_kills = entry->oom_group_kills;
        totals->hangs_at_memory_limit = entry->has_hung;
    }
    if (entry->parts & TOTALS_REFUSALS) {
        totals->of[RESOURCE_PIDS_REFUSED] = (struct measurement){entry->refusals, .status = STATUS_COUNTED};
        totals->refusals_are_local = true;
    }
}

/* Controllers that are mounted together on cgroup v1 share an entry too. */
static bool is_first_with_entry(const struct controllers *controllers, enum controller controller)
{
    for (enum controller earlier = 0; earlier < controller; earlier++)
        if (same(controllers->of[earlier].directory, controllers->of[controller].directory))
            return false;
    return has_own_entry(controllers, controller);
}

void final_totals_read_trees(const struct shared *shared, const struct controllers *controllers, uint64_t token,
                             struct cgroup_totals *totals, struct tree *tree, struct anon_peak *anon_peak)
{
    bool is_followed = false;

    for (enum controller controller = 0; shared->trees >= 0 && controller < CONTROLLER_COUNT; controller++) {
        const struct shared_key key = key_of(&controllers->of[controller]);
        struct shared_tree entry;

        if (!is_first_with_entry(controllers, controller) || !map_lookup(shared->trees, &key, &entry) ||
            entry.run_id.token != token)
            continue;
        if (!is_followed) {
            tree->inner.removed = (struct inner_totals){0};
            memset(tree->inner.lost, 0, sizeof tree->inner.lost);
        }
        is_followed = true;
        take_tree(&entry, totals, tree);
        if (controller == CONTROLLER_CORE)
            *anon_peak = entry.anon_peak;
    }
}

bool final_totals_read_setup(const struct shared *shared, struct shared_run_id run,
                             const struct stacked_drivers *stacked, struct measurement totals[RESOURCE_COUNT])
{
    const struct shared_key key = key_of_setup(run);
    struct shared_totals setup;

    if (shared->setups < 0 || !map_lookup(shared->setups, &key, &setup) || setup.run_id.token != run.token ||
        !setup.parts)
        return false;
    final_totals_convert(&setup, stacked, totals);
    return true;
}
