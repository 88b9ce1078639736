#include "source/shared_loader.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/place.h"
#include "cgroup/controllers.h"
#include "pmu/resolve.h"
#include "source/bpf_object.h"
#include "source/counters.h"
#include "source/pins.h"
#include "source/shared_maps.h"

#include <errno.h>
#include <linux/magic.h>
#include <linux/perf_event.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

EMBED_OBJECT(shared);
EMBED_OBJECT(endings);

#define WHAT "the shared backend"

strings shared_layouts(struct arena *arena, const char *bpf_dir)
{
    strings names = sys_list(arena, NULL, "%s", bpf_dir), layouts = {0};
    uint64_t number;

    each (name, names)
        if (**name == 'v' && parse_u64(*name + 1, &number))
            *PUSH(arena, &layouts) = *name;
    return layouts;
}

static bool is_on_bpffs(const char *directory)
{
    struct ancestor nearest;

    return nearest_ancestor(directory, &nearest) && nearest.file_system == BPF_FS_MAGIC;
}

int shared_lock(const char *bpf_dir, struct shared_lock *lock, struct error *error)
{
    enum { MOST_ATTEMPTS = 1000 };

    *lock = (struct shared_lock){bpf_dir, -1};
    if (!is_on_bpffs(bpf_dir))
        return 0;
    /* The last holder removes an empty directory, and whoever waited on that one must start again. */
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        SCOPED_FD dir = dir_ensure(bpf_dir, 0700, error);
        struct stat locked, named;

        if (dir < 0 && error->code == ENOENT)
            continue;
        if (dir < 0)
            return -1;
        if (flock(dir, LOCK_EX) < 0 || fstat(dir, &locked) < 0)
            return fail_errno(error, "cannot lock %s", bpf_dir);
        if (stat(bpf_dir, &named) == 0 && named.st_ino == locked.st_ino) {
            lock->dir = fd_take(&dir);
            return 0;
        }
    }
    return fail(error, "cannot lock %s: it is a link to nowhere, or is removed again and again", bpf_dir);
}

void shared_unlock(struct shared_lock *lock)
{
    if (lock->dir >= 0)
        rmdir(lock->bpf_dir);
    fd_close(&lock->dir);
}

int shared_unload(const char *bpf_dir, struct error *error)
{
    SCOPED_ARENA(scratch);
    strings layouts = is_on_bpffs(bpf_dir) ? shared_layouts(&scratch, bpf_dir) : (strings){0};

    each (layout, layouts) {
        /* What says "ready" goes first, so that no hook takes what is left for a whole load. */
        unlink(arena_printf(&scratch, "%s/%s/info", bpf_dir, *layout));
        if (dir_remove(AT_FDCWD, arena_printf(&scratch, "%s/%s", bpf_dir, *layout)) < 0)
            return fail_errno(error, "cannot remove %s/%s", bpf_dir, *layout);
    }
    return 0;
}

static void note_short_cut(struct shared_settings *settings, const struct event *event, const struct encoding *encoding,
                           uint64_t bit)
{
    bool is_software = encoding->type == PERF_TYPE_SOFTWARE;

    if (event->group >= 0 || event->only_cpus.count || (!is_software && encoding->type != PERF_TYPE_TRACEPOINT))
        return;
    if (event_is_clock(event))
        settings->clocks |= bit;
    else if (is_software && encoding->config[0] == PERF_COUNT_SW_CONTEXT_SWITCHES && !event->modifiers)
        settings->switches |= bit;
    else if (!settings->reference)
        settings->reference = bit;
    else
        settings->untimed |= bit;
}

/* Software events outside groups never wait for a counter, which allows short cuts. */
static struct shared_settings settings_for(const struct plan *plan, const struct counters *counters)
{
    struct shared_settings settings = {0};

    each (counter, counters->all)
        note_short_cut(&settings, &plan->events.items[counter->event], counter->encoding,
                       UINT64_C(1) << settings.counters++);
    return settings;
}

/* Returns whether one of them will run after each call from another CPU. */
static bool choose_call_programs(struct arena *arena, const struct bpf_object *object, const struct btf *kernel)
{
    /* Before Linux 6.5 only each architecture's interrupts have tracepoints, and Xen sends its calls another way. */
    bool has_general = object_load_if_possible(object, kernel, "on_call", true);
    bool by_interrupt = !has_general && !same(sys_read(arena, NULL, "/sys/hypervisor/type"), "xen");
    bool has_x86 = object_load_if_possible(object, kernel, "on_x86_call", by_interrupt);

    object_load_if_possible(object, kernel, "on_x86_one_call", has_x86);

    bool has_arm = object_load_if_possible(object, kernel, "on_arm_ipi", by_interrupt && !has_x86);
    return has_general || has_x86 || has_arm;
}

/* From Linux 5.19. Before it, the runtime's set-up is not told from the program. */
static bool can_add_up_cpus(void)
{
    return libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_map_lookup_percpu_elem, NULL) > 0;
}

static int load_object(struct arena *arena, struct bpf_object *object, struct shared_settings settings,
                       const struct shared_info *info, struct error *error)
{
    SCOPED_KERNEL_TYPES(kernel);
    size_t first_size = offsetof(struct shared_first, at_exec) + info->counters * sizeof(struct shared_sum);

    object_load_if_possible(object, kernel, "on_arrival", true);
    object_load_if_possible(object, kernel, "on_exec", can_add_up_cpus());
    settings.possible_cpus = info->possible_cpus;
    settings.sees_moves = choose_call_programs(arena, object, kernel);
    if (bpf_map__set_initial_value(object_map(object, ".rodata"), &settings, sizeof settings) < 0 ||
        bpf_map__set_max_entries(object_map(object, "counters"), info->counters * info->possible_cpus) < 0 ||
        bpf_map__set_max_entries(object_map(object, "accounts"), info->capacity) < 0 ||
        bpf_map__set_max_entries(object_map(object, "runs"), info->capacity) < 0 ||
        bpf_map__set_value_size(object_map(object, "accounts"), (uint32_t)shared_account_size(info->counters)) < 0 ||
        bpf_map__set_max_entries(object_map(object, "firsts"), info->capacity) < 0 ||
        bpf_map__set_value_size(object_map(object, "firsts"), (uint32_t)first_size) < 0)
        return fail_to_load(error, WHAT, "sizing its maps");
    return object_load(object, WHAT, error);
}

/* A counter that the program does not read stays out of the map, and so closes with the loader. */
static int fill_maps(struct arena *arena, const struct bpf_object *object, uint64_t unread,
                     const struct shared_info *info, const struct counters *counters, struct error *error)
{
    struct shared_cpu *cpus = NEW(arena, struct shared_cpu, info->possible_cpus);
    ranges online = machine_online_cpus(&(struct machine){.arena = arena});
    const uint32_t zero = 0;

    for (uint32_t i = 0; i < info->counters; i++) {
        const struct counter *counter = &counters->all.items[i];

        for (size_t at = 0; at < counter->cpus.count; at++) {
            uint32_t cpu = (uint32_t)counter->cpus.items[at], key = cpu * info->counters + i;

            if (counter->fds[at] < 0 || cpu >= info->possible_cpus)
                continue;
            if (!(unread >> i & 1) &&
                bpf_map_update_elem(bpf_map__fd(object_map(object, "counters")), &key, &counter->fds[at], 0) < 0)
                return fail_errno(error, "BPF cannot read one of the profile's events");
            cpus[cpu].foreign |= UINT64_C(1) << i;
        }
    }
    /* If a CPU that is offline now comes online, its share is missing and must be seen to be. */
    for (uint32_t cpu = 0; cpu < info->possible_cpus; cpu++)
        cpus[cpu].foreign = ranges_contain(online, (int)cpu) ? ~cpus[cpu].foreign : 0;
    if (bpf_map_update_elem(bpf_map__fd(object_map(object, "cpus")), &zero, cpus, 0) < 0 ||
        bpf_map_update_elem(bpf_map__fd(object_map(object, "info")), &zero, info, 0) < 0)
        return fail_errno(error, "cannot fill the shared backend's maps");
    return 0;
}

/* A kernel that cannot run this still counts. The totals of a cgroup that has gone are then marked as incomplete. */
static void load_endings(const struct shared_info *info, struct pin_place place)
{
    SCOPED_OBJECT *object = object_open(endings_object, endings_object_end);
    uint32_t capacity = info->capacity * (uint32_t)controllers_hierarchy_count();

    if (!object ||
        bpf_map__set_initial_value(object_map(object, ".rodata"), &info->possible_cpus, sizeof info->possible_cpus) <
            0 ||
        bpf_map__set_max_entries(object_map(object, "endings"), capacity) < 0 || bpf_object__load(object) < 0 ||
        object_attach_all(object, place) < 0 ||
        object_pin_maps(object, (const char *const[]){"endings", NULL}, place) < 0)
        log_warning(
            "this kernel refused the shared backend's program for the last totals of a container's cgroup (none before "
            "Linux 6.1 can run it; --verbose says more); reports will mark those totals as incomplete");
}

struct load_scope {
    unsigned deepest; /* the level of the deepest cgroup that can have an account */
    bool takes_last_totals;
};

static int pin_all(const struct bpf_object *object, const struct shared_info *info, struct load_scope scope,
                   const char *bpf_dir, struct error *error)
{
    /* A perf event array is emptied when its last pin goes. "info" is last: to a hook it means "ready". */
    static const char *const maps[] = {"counters", "accounts", "runs", "firsts", "info", NULL};
    const struct pin_place place = {bpf_dir, ""};

    if (object_attach_all(object, place) < 0)
        return fail_to_load(error, WHAT, "attaching the program");
    if (scope.takes_last_totals)
        load_endings(info, place);
    if (object_pin_program(object, "find_stopped", place) < 0 || object_pin_program(object, "start_over", place) < 0 ||
        object_pin_program(object, "flush", place) < 0 || object_pin_maps(object, maps, place) < 0)
        return fail_errno(error, "cannot pin in %s/" SHARED_LAYOUT, bpf_dir);
    return 0;
}

static int describe(struct arena *arena, const struct plan *plan, const struct counters *counters,
                    struct shared_info *info, struct error *error)
{
    const char *reason = NULL;

    if (counters->all.count > SHARED_MOST_COUNTERS || plan->events.count > LENGTH(info->openings))
        return fail(error, "profile \"%s\" has %zu counters; the shared backend takes at most %d", plan->profile,
                    MAX(counters->all.count, plan->events.count), SHARED_MOST_COUNTERS);
    for (size_t i = 0; i < plan->events.count; i++) {
        info->openings[i].error = counters->openings[i].error;
        info->openings[i].flags = counters->openings[i].flags;
        if (!reason)
            opening_status(arena, &plan->events.items[i], counters->openings[i], &reason);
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

/* A pinned one reads as the end of a file while it has no counter, and tries again when it is enabled. */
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

/* The kernel frees the counters of a load some time after that has gone. */
static void wait_for_room(const struct plan *plan, const struct counters *counters)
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

/* A load whose flush does not work could never be read right. */
static int check_load(const char *bpf_dir, struct error *error)
{
    CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;

    if (shared_open(&shared, bpf_dir, error) != SHARED_OK)
        return -1;
    return shared_flush(&shared) ? 0 : fail_to_load(error, WHAT, "running the program on each CPU");
}

static int load(struct arena *arena, const struct plan *plan, const struct config *config, struct load_scope scope,
                struct error *error)
{
    struct shared_info info = {.capacity = (uint32_t)config->shared_max_containers};
    const char *directory = arena_printf(arena, "%s/" SHARED_LAYOUT, config->bpf_dir);
    CLEANUP(counters_close) struct counters counters = {0};

    if (!is_on_bpffs(config->bpf_dir))
        return fail(error, "%s is not on a BPF file system; run \"mount -t bpf bpf /sys/fs/bpf\", or set \"bpf_dir\"",
                    config->bpf_dir);
    each (event, plan->events)
        if (event->filter)
            return fail(error, "%s has a filter, which the shared backend cannot apply; load another profile",
                        event->name);
    if (counters_open(arena, plan, (struct target){.kind = TARGET_MACHINE}, &counters, error) < 0 ||
        describe(arena, plan, &counters, &info, error) < 0)
        return -1;

    struct shared_settings settings = settings_for(plan, &counters);
    SCOPED_OBJECT *object = object_open(shared_object, shared_object_end);
    if (!object)
        return fail_errno(error, "cannot open the embedded BPF program");
    settings.deepest = scope.deepest;
    if (load_object(arena, object, settings, &info, error) < 0 ||
        fill_maps(arena, object, settings.switches | settings.clocks, &info, &counters, error) < 0)
        return -1;
    wait_for_room(plan, &counters);
    if (mkdir(directory, 0700) < 0)
        return fail_errno(error, "cannot create %s", directory);
    if (counters_use_hardware(&counters))
        shared_mark_hardware(config->bpf_dir);
    if (pin_all(object, &info, scope, config->bpf_dir, error) == 0 && check_load(config->bpf_dir, error) == 0)
        return 0;
    shared_unload(config->bpf_dir, &(struct error){0});
    return -1;
}

int shared_load(struct arena *arena, const struct plan *plan, const struct config *config, struct error *error)
{
    return load(arena, plan, config, (struct load_scope){SHARED_DEEPEST, true}, error);
}

int shared_load_privately(struct arena *arena, const struct plan *plan, unsigned level, struct config *config,
                          struct error *error)
{
    SCOPED_FD mount = private_bpf_dir(arena, &config->bpf_dir);

    if (mount < 0)
        return fail_to_load(error, WHAT, "making a BPF file system");
    config->shared_max_containers = 1;
    return load(arena, plan, config, (struct load_scope){MIN(level, SHARED_DEEPEST), false}, error) < 0
               ? -1
               : fd_take(&mount);
}
