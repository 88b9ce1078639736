#include "bpf/samples.h"

#include "base/file.h"
#include "bpf/pins.h"

/* A buffer for one value of `histories`, padded so that the last sample's struct is whole. */
static struct shared_samples *new_samples(struct arena *arena, const struct shared *shared)
{
    return arena_alloc(arena, SHARED_SAMPLES_SIZE(shared->info.counters) + sizeof(struct shared_sample), 1);
}

bool shared_start_timer(int program, const struct controllers *controllers, struct shared_run_id run)
{
    static const enum controller sampled[SAMPLED_CGROUPS] = {[SAMPLED_CORE] = CONTROLLER_CORE,
                                                             [SAMPLED_CPU] = CONTROLLER_CPU,
                                                             [SAMPLED_MEMORY] = CONTROLLER_MEMORY,
                                                             [SAMPLED_IO] = CONTROLLER_IO,
                                                             [SAMPLED_PIDS] = CONTROLLER_PIDS};
    struct sampling_request request = {.run_id = run};
    int directories[SAMPLED_CGROUPS];

    for (size_t i = 0; i < SAMPLED_CGROUPS; i++) {
        const struct cgroup *cgroup = &controllers->of[sampled[i]];

        directories[i] = cgroup->directory ? cgroup_open(cgroup, &(struct error){0}) : -1;
        request.cgroups[i].directory = directories[i];
        request.cgroups[i].id = cgroup->id;
    }

    int result = run_here(program, &request, sizeof request);
    for (size_t i = 0; i < SAMPLED_CGROUPS; i++)
        fd_close(&directories[i]);
    return result == 0;
}

void shared_samples_start(const struct shared *shared, const struct controllers *controllers, struct shared_run_id run,
                          uint64_t started_ns)
{
    SCOPED_ARENA(scratch);
    struct shared_samples *header = new_samples(&scratch, shared);

    *header = (struct shared_samples){run, started_ns, started_ns + SHARED_FIRST_STEP_NS};
    if (shared->start_sampling >= 0 && map_replace(shared->histories, &run.cgroup_id, header))
        shared_start_timer(shared->start_sampling, controllers, run);
}

/* The cgroup's entry in `histories`, or NULL. */
static const struct shared_samples *look_up(struct arena *arena, const struct shared *shared, uint64_t cgroup_id)
{
    struct shared_samples *header = shared->histories >= 0 ? new_samples(arena, shared) : NULL;

    return header && map_lookup(shared->histories, &cgroup_id, header) ? header : NULL;
}

/* The length of the step whose sample is due next. */
static uint64_t present_step(const struct shared_samples *header)
{
    uint64_t step_ns = SHARED_FIRST_STEP_NS;

    while ((header->due_ns - header->started_ns) / step_ns > SHARED_SAMPLES)
        step_ns *= 2;
    return step_ns;
}

static int oldest_first(const void *left, const void *right)
{
    const struct shared_sample *const *a = left, *const *b = right;

    return ORDER((*a)->offset_ns, (*b)->offset_ns);
}

shared_sample_list shared_samples_read(struct arena *arena, const struct shared *shared, struct shared_run_id run)
{
    const struct shared_samples *header = look_up(arena, shared, run.cgroup_id);
    shared_sample_list samples = {0};

    if (!header || header->run_id.token != run.token)
        return samples;

    /* A sample that is not at a multiple of the present step may be half overwritten. */
    uint64_t step_ns = present_step(header);
    for (size_t slot = 0; slot < SHARED_SAMPLES; slot++) {
        const struct shared_sample *sample =
            (const void *)((const char *)(header + 1) + slot * SHARED_SAMPLE_SIZE(shared->info.counters));

        if (sample->offset_ns && sample->offset_ns % step_ns == 0)
            *PUSH(arena, &samples) = sample;
    }
    SORT(samples, oldest_first);
    return samples;
}

void shared_samples_stop(const struct shared *shared, struct shared_run_id run)
{
    SCOPED_ARENA(scratch);
    const struct shared_samples *header = look_up(&scratch, shared, run.cgroup_id);

    if (!header || header->run_id.token != run.token)
        return;
    map_delete(shared->samplers, &run.cgroup_id);
    map_delete(shared->histories, &run.cgroup_id);
}

void shared_samples_delete_orphans(const struct shared *shared)
{
    SCOPED_ARENA(arena);
    struct map_keys keys = map_list(&arena, shared->histories, sizeof(uint64_t), shared->info.capacity);
    const uint64_t *ids = keys.items;

    for (size_t i = 0; i < keys.count; i++) {
        SCOPED_ARENA(scratch);
        const struct shared_samples *header = look_up(&scratch, shared, ids[i]);
        struct shared_run run;

        if (header && (!shared_find_run(shared, ids[i], &run) || run.token != header->run_id.token))
            shared_samples_stop(shared, header->run_id);
    }
}
