#include "source/revival.h"

#include "base/file.h"
#include "source/counters.h"
#include "source/pins.h"
#include "source/shared_loads.h"

#include <sys/file.h>

struct revival {
    const struct shared *shared;
    const struct plan *plan;
    int find_stopped, start_over, counters;
};

static struct opening opening_at(const struct revival *revival, size_t event)
{
    const struct shared_info *info = &revival->shared->info;

    return (struct opening){info->openings[event].error, info->openings[event].flags};
}

static bool is_pinned(const struct plan *plan, const struct event *event)
{
    return event_is_opened(event) && event->modifiers & MODIFIER_PINNED && plan_may_wait(plan, event);
}

static bool stop_together(const struct event *a, const struct event *b)
{
    return a == b || (a->group >= 0 && a->group == b->group);
}

/* A bit for each of the load's counters on that CPU that stops when `pinned` does. */
static uint64_t counters_of(const struct revival *revival, const struct event *pinned, int cpu)
{
    uint64_t mask = 0, next = 1;

    each (event, revival->plan->events) {
        struct opening opening = opening_at(revival, (size_t)(event - revival->plan->events.items));

        for (size_t i = 0; event_is_opened(event) && !opening.error && i < event->encodings.count; i++) {
            if (!opening_has_encoding(opening, i))
                continue;
            if (stop_together(event, pinned) && ranges_contain(event->encodings.items[i].cpus, cpu))
                mask |= next;
            next <<= 1;
        }
    }
    return mask;
}

static bool any_has_stopped(const struct revival *revival, uint64_t mask, int cpu)
{
    return mask && run_on_cpu(revival->find_stopped, (uint32_t)cpu, mask) > 0;
}

static struct plan plan_replacements(struct arena *arena, const struct revival *revival, const struct event *pinned,
                                     int cpu)
{
    struct plan part = {.profile = revival->plan->profile, .groups = revival->plan->groups};

    each (event, revival->plan->events) {
        bool has_opened = !opening_at(revival, (size_t)(event - revival->plan->events.items)).error;

        if (has_opened && stop_together(event, pinned))
            *PUSH(arena, &part.events) = event_on_cpu(arena, event, cpu);
    }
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

/* The old ones go first, so that the program cannot read one of them against the totals that it has started over. */
static void replace(const struct revival *revival, const struct event *pinned, uint64_t mask, int cpu)
{
    SCOPED_ARENA(scratch);
    CLEANUP(counters_close) struct counters fresh = {0};
    const struct plan part = plan_replacements(&scratch, revival, pinned, cpu);
    uint32_t first_key = (uint32_t)cpu * revival->shared->info.counters;
    LIST(uint32_t) keys = {0};

    for (uint32_t i = 0; i < SHARED_MOST_COUNTERS; i++)
        if (mask >> i & 1)
            *PUSH(&scratch, &keys) = first_key + i;
    if (counters_open(&scratch, &part, (struct target){.kind = TARGET_MACHINE}, &fresh, &(struct error){0}) < 0)
        return;
    if (fresh.all.count != keys.count || !all_count(&fresh))
        return;
    each (key, keys)
        map_delete(revival->counters, key);
    if (run_on_cpu(revival->start_over, (uint32_t)cpu, mask) <= 0)
        return;
    each (key, keys)
        map_replace(revival->counters, key, fresh.all.items[key - keys.items].fds);
}

static void revive_on_cpu(const struct revival *revival, int cpu)
{
    uint64_t all = 0, tried = 0;

    each (event, revival->plan->events)
        if (is_pinned(revival->plan, event))
            all |= counters_of(revival, event, cpu);
    if (!any_has_stopped(revival, all, cpu))
        return;
    each (event, revival->plan->events) {
        uint64_t mask = is_pinned(revival->plan, event) ? counters_of(revival, event, cpu) & ~tried : 0;

        tried |= mask;
        if (any_has_stopped(revival, mask, cpu))
            replace(revival, event, mask, cpu);
    }
}

static bool has_pinned(const struct plan *plan)
{
    each (event, plan->events)
        if (is_pinned(plan, event))
            return true;
    return false;
}

void revive_pinned_counters(const struct shared *shared, const char *bpf_dir, const struct plan *plan)
{
    SCOPED_ARENA(scratch);

    /* A retired load may be reading the same counters, and could not be told that they start over. */
    if (!has_pinned(plan) || shared_retired_dirs(&scratch, bpf_dir).count)
        return;

    /* Whoever holds the lock is doing the same, or is unloading. A counter that runs must never be replaced. */
    SCOPED_FD lock = dir_open(AT_FDCWD, bpf_dir);
    if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0)
        return;

    SCOPED_FD accounts = pin_open(bpf_dir, "accounts");
    SCOPED_FD find_stopped = pin_open(bpf_dir, "find_stopped");
    SCOPED_FD start_over = pin_open(bpf_dir, "start_over");
    SCOPED_FD counters = pin_open(bpf_dir, "counters");
    bool is_same_load = accounts >= 0 && map_id(accounts) == map_id(shared->accounts);
    if (!is_same_load || find_stopped < 0 || start_over < 0 || counters < 0)
        return;

    const struct revival revival = {shared, plan, find_stopped, start_over, counters};
    for (uint32_t cpu = 0; cpu < shared->info.possible_cpus; cpu++)
        revive_on_cpu(&revival, (int)cpu);
}
