#include "bpf/shared_loader.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "bpf/history_layout.h"
#include "bpf/object.h"
#include "bpf/pins.h"
#include "bpf/shared_instances.h"
#include "bpf/shared_match.h"
#include "cgroup/limits.h"
#include "counters/counters.h"
#include "pmu/resolve.h"

#include <errno.h>
#include <final_totals.skel.h>
#include <history.skel.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <samples.skel.h>
#include <shared.skel.h>
#include <shared_direct.skel.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define WHAT "the shared backend"

static uint64_t hash_programs(void)
{
    const void *(*const objects[])(size_t *) = {shared_bpf__elf_bytes, shared_direct_bpf__elf_bytes,
                                                final_totals_bpf__elf_bytes, samples_bpf__elf_bytes,
                                                history_bpf__elf_bytes};
    uint64_t hash = HASH_SEED;

    for (size_t i = 0, size; i < LENGTH(objects); i++) {
        const void *bytes = objects[i](&size);

        hash = hash_bytes(hash, bytes, size);
    }
    return hash;
}

bool shared_has_our_programs(const struct shared *shared)
{
    struct shared_details details;

    return map_lookup(shared->details, &(uint32_t){0}, &details) && details.programs == hash_programs();
}

/* An instance while it is being loaded. */
struct loading {
    struct arena *arena;
    const struct plan *plan;
    unsigned deepest;            /* the deepest cgroup level at which a container can be counted */
    bool reads_cgroups;          /* for their final totals, their timeline samples and their histories */
    const struct shared *lender; /* the instance whose counters are reused; NULL to open new counters */
    const char *lender_dir;
    struct counters counters; /* with no fds if they are borrowed */
    struct shared_info info;
    struct shared_settings settings;
    struct shared_bpf *bpf;
    struct pin_place place;
};

static void loading_close(struct loading *loading)
{
    shared_bpf__destroy(loading->bpf);
    counters_close(&loading->counters);
}

/* Software events outside groups are never multiplexed, so the BPF program can read them more cheaply. */
static enum shared_counter_kind kind_of(const struct event *event, const struct encoding *encoding)
{
    bool is_software = encoding->type == PERF_TYPE_SOFTWARE;

    if (event->group >= 0 || event->only_cpus.count || (!is_software && encoding->type != PERF_TYPE_TRACEPOINT))
        return COUNTER_TIMED;
    if (event_is_clock(event))
        return COUNTER_CLOCK;
    if (is_software && encoding->config[0] == PERF_COUNT_SW_CONTEXT_SWITCHES && !event->modifiers)
        return COUNTER_SWITCHES;
    return COUNTER_UNTIMED;
}

static struct shared_settings settings_for(const struct plan *plan, const struct counters *counters)
{
    struct shared_settings settings = {0};

    each (counter, counters->all)
        settings.kinds[settings.counters++] = (uint8_t)kind_of(&plan->events.items[counter->event], counter->encoding);
    return settings;
}

static void list_migration_counters(const struct counters *counters, struct shared_settings *settings)
{
    for (uint8_t i = 0; i < counters->all.count; i++) {
        const struct encoding *encoding = counters->all.items[i].encoding;

        if (encoding->type == PERF_TYPE_SOFTWARE && encoding->config[0] == PERF_COUNT_SW_CPU_MIGRATIONS)
            settings->migration_counters[settings->migration_count++] = i;
    }
}

/* Both builds of the main object have the same maps and programs, and so the same skeleton. */
static struct shared_bpf *open_object(bool reads_event_memory)
{
    struct shared_bpf *bpf = calloc(1, sizeof *bpf);

    if (bpf && shared_bpf__create_skeleton(bpf) == 0) {
        if (reads_event_memory)
            bpf->skeleton->data = (void *)(uintptr_t)shared_direct_bpf__elf_bytes(&bpf->skeleton->data_sz);
        if (bpf_object__open_skeleton(bpf->skeleton, NULL) == 0)
            return bpf;
    }
    shared_bpf__destroy(bpf);
    return NULL;
}

/* A helper cannot tell that an untimed counter has stopped, so the first is read with its times. */
static void choose_reference(struct shared_settings *settings)
{
    uint8_t *first_untimed = memchr(settings->kinds, COUNTER_UNTIMED, settings->counters);

    if (!first_untimed)
        return;
    *first_untimed = COUNTER_TIMED;
    settings->reference = UINT64_C(1) << (first_untimed - settings->kinds);
}

/* Chooses the programs that run after each call from another CPU. Returns whether this kernel can have any. */
static bool choose_call_programs(struct arena *arena, const struct shared_bpf *bpf, const struct btf *kernel)
{
    /* Before Linux 6.5 only each architecture's interrupts have tracepoints, and Xen sends its calls another way. */
    bool has_general = program_load_if(bpf->progs.on_call, kernel, true);
    bool by_interrupt = !has_general && !same(sys_read(arena, NULL, "/sys/hypervisor/type"), "xen");
    bool has_x86 = program_load_if(bpf->progs.on_x86_call, kernel, by_interrupt);

    program_load_if(bpf->progs.on_x86_one_call, kernel, has_x86);

    bool has_arm = program_load_if(bpf->progs.on_arm_ipi, kernel, by_interrupt && !has_x86);
    return has_general || has_x86 || has_arm;
}

static int size_map(struct bpf_map *map, size_t entries, size_t value_size)
{
    return bpf_map__set_max_entries(map, (uint32_t)entries) ?: bpf_map__set_value_size(map, (uint32_t)value_size);
}

static int size_maps(const struct loading *loading, bool takes_samples)
{
    const struct shared_info *info = &loading->info;
    const struct shared_bpf *bpf = loading->bpf;
    size_t first_size = offsetof(struct shared_first_process, at_exec) + info->counters * sizeof(struct shared_sum);

    if (!takes_samples) {
        bpf_map__set_map_flags(bpf->maps.histories, 0);
        bpf_map__set_map_flags(bpf->maps.recorders, 0);
    }
    return size_map(bpf->maps.counters, (size_t)info->counters * info->possible_cpus, sizeof(int))
               ?: size_map(bpf->maps.accounts, info->capacity, shared_counts_size(info->counters))
               ?: size_map(bpf->maps.runs, info->capacity, sizeof(struct shared_run))
               ?: size_map(bpf->maps.firsts, info->capacity, first_size)
               ?: size_map(bpf->maps.signals, info->capacity, sizeof(struct shared_signal))
               ?: size_map(bpf->maps.recorders, takes_samples ? info->capacity : 1, sizeof(struct shared_recorder))
               ?: size_map(bpf->maps.histories, takes_samples ? info->capacity : 1, SHARED_SAMPLES_SIZE(info->counters));
}

static int borrow_counters(const struct loading *loading)
{
    SCOPED_FD counters = pin_open(loading->lender_dir, "counters");

    return counters < 0 ? -1 : bpf_map__reuse_fd(loading->bpf->maps.counters, counters);
}

static int load_build(struct loading *loading, const struct btf *kernel, bool reads_event_memory, struct error *error)
{
    struct shared_settings *settings = &loading->settings;
    struct shared_bpf *bpf = loading->bpf = open_object(reads_event_memory);

    if (!bpf)
        return fail_errno(error, "cannot open the embedded BPF program");
    *settings = settings_for(loading->plan, &loading->counters);
    if (!reads_event_memory)
        choose_reference(settings);
    if (program_load_if(bpf->progs.on_arrival, kernel, true))
        list_migration_counters(&loading->counters, settings);
    bpf_map__set_autocreate(bpf->maps.migrations, settings->migration_count != 0);
    program_load_if(bpf->progs.on_hotplug, kernel, true);
    program_load_if(bpf->progs.on_signal, kernel, loading->reads_cgroups);
    program_load_if(bpf->progs.on_exec, kernel, kernel_has_bpf(kernel, KERNEL_BPF_PERCPU_LOOKUP));
    settings->deepest = loading->deepest;
    settings->possible_cpus = loading->info.possible_cpus;
    settings->sees_moves = choose_call_programs(loading->arena, bpf, kernel);
    bpf->rodata->settings = *settings;

    bool takes_samples = program_load_if(bpf->progs.on_tick, kernel,
                                         loading->reads_cgroups && kernel_has_bpf(kernel, KERNEL_BPF_ALLOCATOR));
    program_load_if(bpf->progs.on_rename, kernel, takes_samples);
    if (size_maps(loading, takes_samples) < 0)
        return fail_to_load(error, WHAT, "sizing its maps");
    if (loading->lender && borrow_counters(loading) < 0)
        return fail_errno(error, "cannot take over the counters of the shared backend in %s", loading->lender_dir);
    return object_load(bpf->obj, WHAT, error);
}

/* A kernel that has the cast may still refuse it, as it does without a JIT compiler. */
static int load_object(struct loading *loading, struct error *error)
{
    SCOPED_KERNEL_TYPES(kernel);

    if (kernel_has_bpf(kernel, KERNEL_BPF_CAST) && load_build(loading, kernel, true, error) == 0)
        return 0;
    shared_bpf__destroy(loading->bpf);
    return load_build(loading, kernel, false, error);
}

static bool set_only_entry(const struct bpf_map *map, const void *value)
{
    return map_replace(bpf_map__fd(map), &(uint32_t){0}, value);
}

/* A counter that the BPF program computes itself stays out of the map, and so is closed when the loader ends. */
static int fill_counters(const struct loading *loading, struct error *error)
{
    const struct shared_info *info = &loading->info;
    int map = bpf_map__fd(loading->bpf->maps.counters);

    for (uint32_t i = 0; i < info->counters; i++) {
        const struct counter *counter = &loading->counters.all.items[i];

        for (size_t at = 0; counter_has_event(loading->settings.kinds[i]) && at < counter->cpus.count; at++) {
            uint32_t cpu = (uint32_t)counter->cpus.items[at], key = cpu * info->counters + i;

            if (counter->fds[at] >= 0 && cpu < info->possible_cpus && !map_replace(map, &key, &counter->fds[at]))
                return fail_errno(error, "BPF cannot read one of the profile's events");
        }
    }
    return 0;
}

/* On an offline CPU no counter is marked foreign, so that its counts show as missing until it gets counters. */
static const struct shared_readings *first_readings(const struct loading *loading)
{
    struct shared_readings *readings = NEW(loading->arena, struct shared_readings, loading->info.possible_cpus);
    ranges online = machine_online_cpus(&(struct machine){.arena = loading->arena});

    each (cpu, online)
        for (uint32_t i = 0; i < loading->info.counters && (uint32_t)*cpu < loading->info.possible_cpus; i++)
            if (!ranges_contain(loading->counters.all.items[i].encoding->cpus, *cpu))
                readings[*cpu].foreign |= UINT64_C(1) << i;
    return readings;
}

/* Reused counters may have stopped before this instance could see it, so the next start checks every CPU. */
static const uint64_t *first_hotplug_marks(const struct loading *loading)
{
    uint64_t *marks = NEW(loading->arena, uint64_t, loading->info.possible_cpus);

    return memset(marks, loading->lender != NULL, loading->info.possible_cpus * sizeof *marks);
}

static const struct shared_details *describe_details(const struct loading *loading)
{
    struct shared_details *details = NEW(loading->arena, struct shared_details, 1);

    details->programs = hash_programs();
    for (size_t i = 0; i < loading->plan->events.count; i++) {
        const struct event *event = &loading->plan->events.items[i];

        details->events[i].fingerprint = event_is_opened(event) ? event_fingerprint(event) : 0;
        details->events[i].group = event->group;
    }
    for (uint32_t i = loading->info.counters; i-- > 0;)
        details->events[loading->counters.all.items[i].event].first_counter = i;
    return details;
}

static int fill_maps(const struct loading *loading, struct error *error)
{
    if (!loading->lender && fill_counters(loading, error) < 0)
        return -1;
    if (!set_only_entry(loading->bpf->maps.readings, first_readings(loading)) ||
        !set_only_entry(loading->bpf->maps.hotplugs, first_hotplug_marks(loading)) ||
        !set_only_entry(loading->bpf->maps.details, describe_details(loading)) ||
        !set_only_entry(loading->bpf->maps.info, &loading->info))
        return fail_errno(error, "cannot fill the shared backend's maps");
    return 0;
}

static struct totals_settings totals_settings_for(const struct shared_info *info)
{
    return (struct totals_settings){info->possible_cpus, info->counters, (unsigned)getpagesize()};
}

/* Makes the map `name` of another object the very map that the main object has under that name. */
#define SHARE_MAP(loading, other, name) bpf_map__reuse_fd((other)->maps.name, bpf_map__fd((loading)->bpf->maps.name))

static int load_final_totals(const struct loading *loading, struct final_totals_bpf *bpf)
{
    struct bpf_map *const maps[] = {bpf->maps.endings, bpf->maps.trees, bpf->maps.setups, NULL};
    uint32_t cgroups = loading->info.capacity * (uint32_t)controllers_hierarchy_count();

    bpf->rodata->settings = totals_settings_for(&loading->info);
    return SHARE_MAP(loading, bpf, runs) ?: SHARE_MAP(loading, bpf, cpus) ?: SHARE_MAP(loading, bpf, readings)
        ?: bpf_map__set_max_entries(bpf->maps.endings, cgroups) ?: bpf_map__set_max_entries(bpf->maps.trees, cgroups)
        ?: bpf_map__set_max_entries(bpf->maps.setups, loading->info.capacity)
        ?: bpf_object__load(bpf->obj) ?: object_pin(bpf->obj, maps, loading->place);
}

static int load_samples(const struct loading *loading, struct samples_bpf *bpf)
{
    struct bpf_map *const maps[] = {bpf->maps.samplers, bpf->maps.histories, NULL};

    bpf->rodata->settings = totals_settings_for(&loading->info);
    return SHARE_MAP(loading, bpf, accounts) ?: SHARE_MAP(loading, bpf, runs) ?: SHARE_MAP(loading, bpf, histories)
        ?: SHARE_MAP(loading, bpf, cpus) ?: SHARE_MAP(loading, bpf, readings)
        ?: bpf_map__set_max_entries(bpf->maps.samplers, loading->info.capacity)
        ?: bpf_object__load(bpf->obj) ?: object_pin(bpf->obj, maps, loading->place);
}

static int load_history(const struct loading *loading, struct history_bpf *bpf)
{
    struct bpf_map *const maps[] = {bpf->maps.history_timers, bpf->maps.chunks, bpf->maps.recorders, NULL};

    bpf->rodata->settings = totals_settings_for(&loading->info);
    return SHARE_MAP(loading, bpf, accounts) ?: SHARE_MAP(loading, bpf, runs) ?: SHARE_MAP(loading, bpf, recorders)
        ?: bpf_map__set_max_entries(bpf->maps.history_timers, loading->info.capacity)
        ?: bpf_map__set_max_entries(bpf->maps.chunks, loading->info.capacity * HISTORY_CHUNKS)
        ?: bpf_object__load(bpf->obj) ?: object_pin(bpf->obj, maps, loading->place);
}

/* The backend counts without these three objects, so a kernel that refuses them gets only a warning. */
static void load_cgroup_readers(const struct loading *loading)
{
    struct final_totals_bpf *totals = final_totals_bpf__open();
    struct samples_bpf *samples = samples_bpf__open();
    struct history_bpf *history = history_bpf__open();

    if (!totals || load_final_totals(loading, totals) < 0)
        log_warning(
            "this kernel refused the shared backend's program for the last totals of a container's cgroup (none before "
            "Linux 6.1 can run it; --verbose says more); reports will mark those totals as incomplete");
    if (!samples || !bpf_program__autoload(loading->bpf->progs.on_tick) || load_samples(loading, samples) < 0)
        log_warning("this kernel refused the shared backend's program for timelines (none before Linux 6.1 can run "
                    "it; --verbose says more); they will have only the shape that sweeps and scrapes give them");
    if (!history || !bpf_program__autoload(loading->bpf->progs.on_tick) || load_history(loading, history) < 0)
        log_warning("this kernel refused the shared backend's program for histories (none before Linux 6.1 can run "
                    "it; --verbose says more); its runs will have no incidents");
    history_bpf__destroy(history);
    final_totals_bpf__destroy(totals);
    samples_bpf__destroy(samples);
}

static int pin_all(const struct loading *loading, struct error *error)
{
    const struct shared_bpf *bpf = loading->bpf;
    /* A perf event array is emptied when its last pin goes. "info" is last: to a hook it means "ready". */
    struct bpf_map *const maps[] = {
        bpf->maps.counters, bpf->maps.accounts, bpf->maps.runs,    bpf->maps.firsts, bpf->maps.signals,
        bpf->maps.hotplugs, bpf->maps.cpus,     bpf->maps.details, bpf->maps.info,   NULL};

    if (loading->reads_cgroups)
        load_cgroup_readers(loading);
    return object_pin(bpf->obj, maps, loading->place) < 0 ? fail_to_load(error, WHAT, "attaching the program") : 0;
}

static int describe(struct loading *loading, struct error *error)
{
    const struct plan *plan = loading->plan;
    const struct counters *counters = &loading->counters;
    struct shared_info *info = &loading->info;
    const char *reason = NULL;

    if (counters->all.count > SHARED_MOST_COUNTERS || plan->events.count > LENGTH(info->open_results))
        return fail(error, "profile \"%s\" has %zu counters; the shared backend takes at most %d", plan->profile,
                    MAX(counters->all.count, plan->events.count), SHARED_MOST_COUNTERS);
    for (size_t i = 0; i < plan->events.count; i++) {
        info->open_results[i].error = counters->open_results[i].error;
        info->open_results[i].flags = counters->open_results[i].flags;
        if (!reason)
            open_result_status(loading->arena, &plan->events.items[i], counters->open_results[i], &reason);
    }
    if (!counters->all.count)
        return fail(error, "no event of profile \"%s\" can be counted: %s", plan->profile, reason ?: "it has none");
    info->instance = clock_ns(CLOCK_REALTIME);
    info->fingerprint = plan_fingerprint(plan);
    info->counters = (uint32_t)counters->all.count;
    info->events = (uint32_t)plan->events.count;
    info->possible_cpus = (uint32_t)MAX(libbpf_num_possible_cpus(), 1);
    snprintf(info->profile, sizeof info->profile, "%s", plan->profile);
    return 0;
}

/* Returns the first stopped counter, or NULL. A pinned event that is enabled again tries for a hardware counter. */
static const struct counter *enable_stopped(const struct counters *counters)
{
    const struct counter *stopped = NULL;
    struct reading reading;

    each (counter, counters->all) {
        if (counter_peek(counter, &reading))
            continue;
        for (size_t at = 0; at < counter->cpus.count; at++)
            ioctl(counter->fds[at], PERF_EVENT_IOC_ENABLE, 0);
        stopped = stopped ?: counter;
    }
    return stopped;
}

/* The kernel frees an unloaded instance's hardware counters only after a delay. */
static void wait_for_counters(const struct plan *plan, const struct counters *counters)
{
    uint64_t deadline_ns = monotonic_ns() + 2 * SECOND;
    const struct counter *stopped;

    while ((stopped = enable_stopped(counters)) && monotonic_ns() < deadline_ns)
        usleep(10000);
    if (stopped)
        log_warning("%s is pinned, and other pinned events hold every counter that it could have; it counts from the "
                    "first container that starts once one is free",
                    plan->events.items[stopped->event].name);
}

/* Without a working flush no count could be read right. This first flush also tells each CPU what runs there. */
static int check_flush(const char *bpf_dir, struct error *error)
{
    CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;

    if (shared_open(&shared, bpf_dir, error) != SHARED_OK)
        return -1;
    if (!run_on_each_cpu(shared.flush, shared.info.possible_cpus))
        return fail_to_load(error, WHAT, "running the program on each CPU");
    return 0;
}

/* The maps are charged to the loader's cgroup. In a pod, going over its limit would be an OOM kill at each start. */
static int check_memory_limit(const struct loading *loading, struct error *error)
{
    CLEANUP(cgroup_files_close) struct cgroup_files files;
    const struct shared_info *info = &loading->info;
    uint64_t bytes = (uint64_t)info->capacity * info->possible_cpus * shared_counts_size(info->counters);
    struct controllers controllers = {0};
    struct cgroup own;

    if (cgroup_of_self(loading->arena, &own, error) == 0)
        controllers = controllers_find(loading->arena, &own);
    cgroup_files_open(&controllers, limit_files(LIMIT_MEMORY), &files);

    uint64_t limit = (uint64_t)limit_read(&files, LIMIT_MEMORY).value;
    if (!limit || bytes <= limit / 2)
        return 0;
    return fail(error,
                "the shared backend's maps would take %" PRIu64 " MiB on %u CPUs, over half of this process's memory "
                "limit of %" PRIu64 " MiB; raise that limit, or lower \"shared_max_containers\"",
                bytes >> 20, info->possible_cpus, limit >> 20);
}

static int prepare(struct loading *loading, struct error *error)
{
    const struct target machine = {.kind = TARGET_MACHINE};

    each (event, loading->plan->events)
        if (event->filter)
            return fail(error, "%s has a filter, which the shared backend cannot apply; load another profile",
                        event->name);
    if (loading->lender)
        loading->counters = shared_describe_counters(loading->arena, loading->lender, loading->plan);
    else if (counters_open(loading->arena, loading->plan, machine, &loading->counters, error) < 0)
        return -1;
    if (describe(loading, error) < 0 || check_memory_limit(loading, error) < 0)
        return -1;
    return load_object(loading, error) ?: fill_maps(loading, error);
}

static int stage(struct loading *loading, struct error *error)
{
    const char *staged = loading->place.bpf_dir;
    SCOPED_FD layout = dir_ensure(pin_path(loading->arena, staged, ""), 0700, error);

    if (layout < 0)
        return -1;
    if (counters_use_hardware(&loading->counters))
        shared_mark_hardware(staged);
    return pin_all(loading, error) ?: check_flush(staged, error);
}

static int load(struct loading *loading, const struct config *config, const struct shared *old, struct error *error)
{
    const char *staged = shared_staging_dir(loading->arena, config->bpf_dir);

    loading->info.capacity = (uint32_t)config->shared_max_containers;
    loading->place = (struct pin_place){staged, ""};
    if (shared_remove_dir(staged, error) < 0 || prepare(loading, error) < 0)
        return -1;
    if (stage(loading, error) < 0 || shared_promote(config->bpf_dir, old, error) < 0) {
        shared_remove_dir(staged, &(struct error){0});
        return -1;
    }
    if (!loading->lender)
        wait_for_counters(loading->plan, &loading->counters);
    return 0;
}

int shared_load(struct arena *arena, const struct plan *plan, const struct config *config, const struct shared *old,
                struct error *error)
{
    CLEANUP(loading_close) struct loading loading = {arena, plan, SHARED_DEEPEST, .reads_cgroups = true};
    struct shared_match match;

    /* A second set of the same counters would have to take turns with the first, until its last container has ended. */
    if (old && shared_match_whole(arena, old, plan, &match) && shared_container_count(old)) {
        loading.lender = old;
        loading.lender_dir = config->bpf_dir;
    }
    return load(&loading, config, old, error);
}

int shared_load_privately(struct arena *arena, const struct plan *plan, unsigned level, struct config *config,
                          struct error *error)
{
    CLEANUP(loading_close) struct loading loading = {arena, plan, .deepest = MIN(level, SHARED_DEEPEST)};
    SCOPED_FD mount = private_bpf_dir(arena, &config->bpf_dir);

    if (mount < 0)
        return fail_to_load(error, WHAT, "making a BPF file system");
    config->shared_max_containers = 1;
    return load(&loading, config, NULL, error) < 0 ? -1 : fd_take(&mount);
}
