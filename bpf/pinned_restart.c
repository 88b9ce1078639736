#include "bpf/pinned_restart.h"

#include "base/file.h"
#include "bpf/pins.h"
#include "bpf/shared_instances.h"
#include "bpf/shared_lock.h"
#include "bpf/shared_match.h"

struct restart {
    const struct shared *shared;
    const struct plan *plan;
    int find_stopped, keep_to, counters;
    ranges start_overs;     /* the start_over program of each instance that reads these counters */
    struct counters loaded; /* without fds */
};

static bool is_pinned(const struct plan *plan, const struct event *event)
{
    return event_is_opened(event) && event->modifiers & MODIFIER_PINNED && plan_may_multiplex(plan, event);
}

static bool stop_together(const struct event *a, const struct event *b)
{
    return a == b || (a->group >= 0 && a->group == b->group);
}

/* A bit for each of the instance's counters on `cpu` that stops when `stopped` does. */
static uint64_t counters_of(const struct restart *restart, const struct event *stopped, int cpu)
{
    uint64_t mask = 0;

    each (counter, restart->loaded.all)
        if (stop_together(&restart->plan->events.items[counter->event], stopped) &&
            ranges_contain(counter->encoding->cpus, cpu))
            mask |= UINT64_C(1) << (counter - restart->loaded.all.items);
    return mask;
}

static bool any_has_stopped(const struct restart *restart, uint64_t mask, int cpu)
{
    return mask && run_on_cpu(restart->find_stopped, (uint32_t)cpu, mask) > 0;
}

static struct plan plan_replacements(struct arena *arena, const struct restart *restart, const struct event *stopped,
                                     int cpu)
{
    struct plan part = {.profile = restart->plan->profile, .groups = restart->plan->groups};

    each (event, restart->plan->events)
        if (!restart->loaded.open_results[event - restart->plan->events.items].error && stop_together(event, stopped))
            *PUSH(arena, &part.events) = event_on_cpu(arena, event, cpu);
    return part;
}

static bool all_count(const struct counters *counters)
{
    struct reading reading;

    each (counter, counters->all)
        if (!counter_peek(counter, &reading))
            return false;
    return true;
}

/* The old counters are deleted first, so that the BPF program cannot compare them with totals that are reset. */
static void replace(const struct restart *restart, const struct event *stopped, uint64_t mask, int cpu)
{
    SCOPED_ARENA(scratch);
    CLEANUP(counters_close) struct counters fresh = {0};
    const struct plan part = plan_replacements(&scratch, restart, stopped, cpu);
    uint32_t first_key = (uint32_t)cpu * restart->shared->info.counters;
    LIST(uint32_t) keys = {0};

    for (uint32_t i = 0; i < SHARED_MOST_COUNTERS; i++)
        if (mask >> i & 1)
            *PUSH(&scratch, &keys) = first_key + i;
    if (counters_open(&scratch, &part, (struct target){.kind = TARGET_MACHINE}, &fresh, &(struct error){0}) < 0)
        return;
    if (fresh.all.count != keys.count || !all_count(&fresh))
        return;
    each (key, keys)
        map_delete(restart->counters, key);
    each (start_over, restart->start_overs)
        if (run_on_cpu(*start_over, (uint32_t)cpu, mask) <= 0)
            return;
    each (key, keys)
        map_replace(restart->counters, key, fresh.all.items[key - keys.items].fds);
}

/* The last check, of all counters, leaves the CPU marked as hotplugged only if a counter is still stopped. */
static void restart_on_cpu(const struct restart *restart, int cpu, bool is_hotplugged)
{
    uint64_t all = 0, tried = 0;

    each (event, restart->plan->events)
        if (is_hotplugged || is_pinned(restart->plan, event))
            all |= counters_of(restart, event, cpu);
    if (is_hotplugged)
        run_on_cpu(restart->keep_to, (uint32_t)cpu, all);
    if (!any_has_stopped(restart, all, cpu))
        return;
    each (event, restart->plan->events) {
        uint64_t mask = counters_of(restart, event, cpu) & all & ~tried;

        tried |= mask;
        if (any_has_stopped(restart, mask, cpu))
            replace(restart, event, mask, cpu);
    }
    any_has_stopped(restart, all, cpu);
}

static bool has_pinned(const struct plan *plan)
{
    each (event, plan->events)
        if (is_pinned(plan, event))
            return true;
    return false;
}

/* The online CPUs that the BPF program has seen go offline or come online. */
static ranges find_hotplugged(struct arena *arena, const struct shared *shared)
{
    uint64_t *marks = NEW(arena, uint64_t, shared->info.possible_cpus);
    ranges marked = {0};

    if (shared->hotplugs < 0 || !map_lookup(shared->hotplugs, &(uint32_t){0}, marks))
        return marked;
    for (uint32_t cpu = 0; cpu < shared->info.possible_cpus; cpu++)
        if (marks[cpu])
            *PUSH(arena, &marked) = (int)cpu;
    return marked.count ? ranges_intersect(arena, marked, machine_online_cpus(&(struct machine){.arena = arena}))
                        : marked;
}

static void restart_close(struct restart *restart)
{
    fd_close(&restart->find_stopped);
    fd_close(&restart->keep_to);
    fd_close(&restart->counters);
    each (start_over, restart->start_overs)
        fd_close(start_over);
}

/* A retired instance may read the same counters, and must then reset its totals too. */
static bool open_programs(struct arena *arena, const char *bpf_dir, struct restart *restart)
{
    strings directories = shared_retired_dirs(arena, bpf_dir);

    restart->find_stopped = pin_open(bpf_dir, "find_stopped");
    restart->keep_to = pin_open(bpf_dir, "keep_to");
    restart->counters = pin_open(bpf_dir, "counters");
    *PUSH(arena, &directories) = bpf_dir;
    each (directory, directories) {
        SCOPED_FD counters = pin_open(*directory, "counters");

        if (map_id(counters) == map_id(restart->counters) &&
            (*PUSH(arena, &restart->start_overs) = pin_open(*directory, "start_over")) < 0)
            return false;
    }
    return restart->find_stopped >= 0 && restart->counters >= 0;
}

void shared_restart_counters(const struct config *config, const struct shared *shared, const struct plan *plan)
{
    SCOPED_ARENA(scratch);
    SCOPED_MACHINE machine = {.arena = &scratch, .tables_dir = config->tables_dir};
    CLEANUP(restart_close) struct restart restart = {shared, plan, -1, -1, .counters = -1};
    const ranges hotplugged = find_hotplugged(&scratch, shared);
    struct plan built;

    if (!hotplugged.count && !(plan && has_pinned(plan)))
        return;
    if (!plan && !shared_rebuild_plan(&machine, config, shared, &built))
        return;
    restart.plan = plan ?: &built;
    restart.loaded = shared_describe_counters(&scratch, shared, restart.plan);

    /* The lock's holder is restarting counters too, or unloading. A running counter must never be replaced. */
    SCOPED_FD lock = shared_try_lock(config->bpf_dir);
    if (lock < 0 || !shared_is_in_place(shared, config->bpf_dir) || !open_programs(&scratch, config->bpf_dir, &restart))
        return;
    for (uint32_t cpu = 0; cpu < shared->info.possible_cpus; cpu++)
        restart_on_cpu(&restart, (int)cpu, ranges_contain(hotplugged, (int)cpu));
}

void shared_restart_current_counters(const struct config *config)
{
    CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;

    if (shared_open(&shared, config->bpf_dir, &(struct error){0}) == SHARED_OK)
        shared_restart_counters(config, &shared, NULL);
}
