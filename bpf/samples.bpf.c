/* BPF programs that take a run's timeline samples from a kernel timer, since no process watches the run. */
#include "bpf/sampling.bpf.h"

struct sampler {
    struct bpf_timer timer;
    struct shared_run_id run_id;
    __u64 offset_ns, step_ns; /* of the next sample */
    struct sampled_cgroups cgroups;
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, __u64);
    __type(value, struct sampler);
} samplers SEC(".maps");

BORROWED(accounts);
BORROWED(runs);
BORROWED(histories);
BORROWED(cpus);
BORROWED(readings);

struct summing {
    struct shared_sample *sample;
    __u64 cgroup_id;
    __u64 last_seen_ns;
    __u64 credited_ns; /* when a CPU that runs the container now last credited it; or 0 */
};

static __always_inline void note_if_running(struct summing *summing, __u32 cpu)
{
    struct shared_cpu *record = bpf_map_lookup_percpu_elem(&cpus, &(__u32){0}, cpu);
    struct shared_readings *there = bpf_map_lookup_percpu_elem(&readings, &(__u32){0}, cpu);

    if (!record || !there || there->read_ns < summing->credited_ns)
        return;
    UP_TO (owner, record->owner_count, SHARED_MOST_OWNERS)
        if (there->owners[owner] == summing->cgroup_id)
            summing->credited_ns = there->read_ns;
}

static long add_cpu_counts(__u32 cpu, struct summing *summing)
{
    struct shared_counts *account = bpf_map_lookup_percpu_elem(&accounts, &summing->cgroup_id, cpu);
    __u32 count = settings.counters;

    if (!account)
        return 0;
    UP_TO (i, count, SHARED_MOST_COUNTERS)
        summing->sample->values[i] += account->sums[i].value;
    if (account->last_seen_ns > summing->last_seen_ns)
        summing->last_seen_ns = account->last_seen_ns;
    note_if_running(summing, cpu);
    return 0;
}

static __noinline void take_counts(struct shared_sample *sample, __u64 cgroup_id, __u64 due_ns)
{
    struct summing summing = {sample, cgroup_id, 0, 0};
    __u32 count = settings.counters;

    UP_TO (i, count, SHARED_MOST_COUNTERS)
        sample->values[i] = 0;
    bpf_loop(settings.possible_cpus, add_cpu_counts, &summing, 0);

    int has_run_since_due = summing.credited_ns || summing.last_seen_ns > due_ns;
    sample->taken_ns = has_run_since_due ? bpf_ktime_get_ns() : due_ns;
    sample->counted_ns = summing.credited_ns ?: sample->taken_ns;
}

/* The check is for the verifier of Linux 6.1, which loses track of a product's bounds. */
static __always_inline struct shared_sample *sample_at(struct shared_samples *header, __u64 slot)
{
    __u64 size = SHARED_SAMPLE_SIZE(settings.counters), offset = slot * size;

    barrier_var(offset);
    return (void *)((char *)(header + 1) + (offset <= (SHARED_SAMPLES - 1) * size ? offset : 0));
}

/* Finds a slot that is empty, or whose sample is not at a multiple of the doubled step. Global, to be verified once. */
__noinline int find_free_slot(__u64 cgroup_id, __u64 step_ns)
{
    struct shared_samples *header = bpf_map_lookup_elem(&histories, &cgroup_id);

    UP_TO (slot, header ? SHARED_SAMPLES : 0, SHARED_SAMPLES) {
        __u64 offset_ns = sample_at(header, slot)->offset_ns;

        if (!offset_ns || offset_ns % step_ns)
            return slot;
    }
    return 0;
}

static __always_inline void take_sample(struct shared_samples *header, const struct sampler *sampler)
{
    struct shared_sample *sample =
        sample_at(header, (__u32)find_free_slot(sampler->run_id.cgroup_id, sampler->step_ns));

    take_counts(sample, sampler->run_id.cgroup_id, header->started_ns + sampler->offset_ns);
    take_totals(&sample->totals, &sampler->cgroups);
    *(volatile __u64 *)&sample->offset_ns = sampler->offset_ns;
}

static __always_inline void advance(struct sampler *sampler)
{
    if (sampler->offset_ns >= SHARED_SAMPLES * sampler->step_ns)
        sampler->step_ns *= 2;
    sampler->offset_ns += sampler->step_ns;
}

static __always_inline long set_timer(struct sampler *sampler, const struct shared_samples *header)
{
    __u64 due_ns = header->started_ns + sampler->offset_ns + WAIT_FOR_TICK_NS, now_ns = bpf_ktime_get_ns();

    return bpf_timer_start(&sampler->timer, due_ns > now_ns ? due_ns - now_ns : 0, 0);
}

/* A run that has ended may wait long for its report, so its samples are not overwritten meanwhile. */
static int on_step(void *map __attribute__((unused)), __u64 *cgroup_id, struct sampler *sampler)
{
    struct shared_samples *header = bpf_map_lookup_elem(&histories, cgroup_id);
    struct shared_run *run = bpf_map_lookup_elem(&runs, cgroup_id);

    if (!header || !run || run->token != sampler->run_id.token)
        return 0;

    int is_running = run->occupancy == SHARED_OCCUPIED;
    if (is_running)
        take_sample(header, sampler);
    advance(sampler);
    if (is_running)
        header->due_ns = header->started_ns + sampler->offset_ns;
    set_timer(sampler, header);
    return 0;
}

SEC("syscall")
int start_sampling(const struct sampling_request *request)
{
    struct sampler fresh = {
        .run_id = request->run_id, .offset_ns = SHARED_FIRST_STEP_NS, .step_ns = SHARED_FIRST_STEP_NS};
    __u64 cgroup_id = fresh.run_id.cgroup_id;

    find_cgroups(&fresh.cgroups, request);
    bpf_map_update_elem(&samplers, &cgroup_id, &fresh, BPF_ANY);

    struct sampler *sampler = bpf_map_lookup_elem(&samplers, &cgroup_id);
    struct shared_samples *header = bpf_map_lookup_elem(&histories, &cgroup_id);
    if (!sampler || !header || bpf_timer_init(&sampler->timer, &samplers, CLOCK_MONOTONIC))
        return 1;
    return bpf_timer_set_callback(&sampler->timer, on_step) || set_timer(sampler, header);
}
