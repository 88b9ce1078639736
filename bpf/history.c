#include "bpf/history.h"

#include "base/file.h"
#include "bpf/pins.h"

/* A buffer for one value of `histories`, padded so that the last sample's struct is whole. */
static struct history *new_samples(struct arena *arena, const struct shared *shared)
{
    return arena_alloc(arena, HISTORY_SIZE(shared->info.counters) + sizeof(struct history_sample), 1);
}

void history_start(const struct shared *shared, const struct controllers *controllers, struct shared_tie run,
                   uint64_t started_ns)
{
    static const enum controller sampled[HISTORY_CGROUPS] = {[HISTORY_CORE] = CONTROLLER_CORE,
                                                             [HISTORY_CPU] = CONTROLLER_CPU,
                                                             [HISTORY_MEMORY] = CONTROLLER_MEMORY,
                                                             [HISTORY_IO] = CONTROLLER_IO};
    SCOPED_ARENA(scratch);
    struct history *history = new_samples(&scratch, shared);
    struct history_request request = {.tie = run};
    int directories[HISTORY_CGROUPS];

    *history = (struct history){run, started_ns, started_ns + HISTORY_FIRST_STEP_NS};
    if (shared->start_sampling < 0 || !map_replace(shared->histories, &run.cgroup_id, history))
        return;
    for (size_t i = 0; i < HISTORY_CGROUPS; i++) {
        const struct cgroup *cgroup = &controllers->of[sampled[i]];

        directories[i] = cgroup->directory ? cgroup_open(cgroup, &(struct error){0}) : -1;
        request.cgroups[i].directory = directories[i];
        request.cgroups[i].id = cgroup->id;
    }
    run_here(shared->start_sampling, &request, sizeof request);
    for (size_t i = 0; i < HISTORY_CGROUPS; i++)
        fd_close(&directories[i]);
}

/* The cgroup's entry in `histories`, or NULL. */
static const struct history *look_up(struct arena *arena, const struct shared *shared, uint64_t cgroup_id)
{
    struct history *history = shared->histories >= 0 ? new_samples(arena, shared) : NULL;

    return history && map_lookup(shared->histories, &cgroup_id, history) ? history : NULL;
}

/* The length of the step whose sample is due next. */
static uint64_t present_step(const struct history *history)
{
    uint64_t step_ns = HISTORY_FIRST_STEP_NS;

    while ((history->due_ns - history->started_ns) / step_ns > HISTORY_SAMPLES)
        step_ns *= 2;
    return step_ns;
}

static int oldest_first(const void *left, const void *right)
{
    const struct history_sample *const *a = left, *const *b = right;

    return ORDER((*a)->offset_ns, (*b)->offset_ns);
}

history_samples history_read(struct arena *arena, const struct shared *shared, struct shared_tie run)
{
    const struct history *history = look_up(arena, shared, run.cgroup_id);
    history_samples samples = {0};

    if (!history || history->tie.token != run.token)
        return samples;

    /* A sample that is not at a multiple of the present step may be half overwritten. */
    uint64_t step_ns = present_step(history);
    for (size_t slot = 0; slot < HISTORY_SAMPLES; slot++) {
        const struct history_sample *sample =
            (const void *)((const char *)(history + 1) + slot * HISTORY_SAMPLE_SIZE(shared->info.counters));

        if (sample->offset_ns && sample->offset_ns % step_ns == 0)
            *PUSH(arena, &samples) = sample;
    }
    SORT(samples, oldest_first);
    return samples;
}

void history_stop(const struct shared *shared, struct shared_tie run)
{
    SCOPED_ARENA(scratch);
    const struct history *history = look_up(&scratch, shared, run.cgroup_id);

    if (!history || history->tie.token != run.token)
        return;
    map_delete(shared->samplers, &run.cgroup_id);
    map_delete(shared->histories, &run.cgroup_id);
}

void history_collect(const struct shared *shared)
{
    SCOPED_ARENA(arena);
    struct map_keys keys = map_list(&arena, shared->histories, sizeof(uint64_t), shared->info.capacity);
    const uint64_t *ids = keys.items;

    for (size_t i = 0; i < keys.count; i++) {
        SCOPED_ARENA(scratch);
        const struct history *history = look_up(&scratch, shared, ids[i]);
        struct shared_run run;

        if (history && (!shared_find_run(shared, ids[i], &run) || run.token != history->tie.token))
            history_stop(shared, history->tie);
    }
}
