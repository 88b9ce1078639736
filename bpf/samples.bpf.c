/* BPF programs that take a run's timeline samples from a kernel timer, since no process watches the run. */
#include "bpf/samples_layout.h"
#include "bpf/totals.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct inode {
    void *i_private;
};
struct file {
    struct inode *f_inode;
};
struct fdtable {
    struct file **fd;
};
struct files_struct {
    struct fdtable *fdt;
};
struct task_struct {
    struct files_struct *files;
};
#pragma clang attribute pop

#define CLOCK_MONOTONIC 1
/* The delay of a sample, within which a CPU that runs the container without a break has a tick and credits it. */
#define WAIT_FOR_TICK_NS 5000000

struct sampler {
    struct bpf_timer timer;
    struct shared_run_id run_id;
    __u64 offset_ns, step_ns; /* of the next sample */
    struct {
        __u64 address, id;
    } cgroups[SAMPLED_CGROUPS];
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

/* NULL if the cgroup has been freed, and its memory reused. */
static __always_inline struct cgroup *cgroup_of(const struct sampler *sampler, enum sampled_cgroup which)
{
    struct cgroup *cgroup = (void *)sampler->cgroups[which].address;

    return BPF_CORE_READ(cgroup, kn, id) == sampler->cgroups[which].id ? cgroup : 0;
}

static __always_inline void take_totals(struct shared_totals *totals, const struct sampler *sampler)
{
    struct cgroup *core = cgroup_of(sampler, SAMPLED_CORE), *cpu = cgroup_of(sampler, SAMPLED_CPU);
    struct cgroup *memory = cgroup_of(sampler, SAMPLED_MEMORY), *io = cgroup_of(sampler, SAMPLED_IO);

    __builtin_memset(totals, 0, sizeof *totals);
    if (core)
        totals->parts = take_cpu_time(totals, core) | take_pressure(totals, core);
    if (cpu)
        totals->parts |= take_throttling(totals, CONTROLLER(cpu, cpu_cgrp_id));
    if (memory)
        totals->parts |= take_memory(totals, CONTROLLER(memory, memory_cgrp_id));
    if (io)
        totals->parts |= take_io(totals, CONTROLLER(io, io_cgrp_id), BPF_CORE_READ(io, root, hierarchy_id));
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
    take_totals(&sample->totals, sampler);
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

/* The address of the cgroup whose directory the caller has open. A look-up by id needs cgroup v2 and Linux 6.4. */
static __always_inline __u64 cgroup_behind(__s64 directory)
{
    struct task_struct *caller = (void *)bpf_get_current_task();
    struct file *file = (void *)read_word(BPF_CORE_READ(caller, files, fdt, fd) + directory);
    struct kernfs_node *node = BPF_CORE_READ(file, f_inode, i_private);

    return directory < 0 ? 0 : (__u64)BPF_CORE_READ(node, priv);
}

SEC("syscall")
int start_sampling(const struct sampling_request *request)
{
    struct sampler fresh = {
        .run_id = request->run_id, .offset_ns = SHARED_FIRST_STEP_NS, .step_ns = SHARED_FIRST_STEP_NS};
    __u64 cgroup_id = fresh.run_id.cgroup_id;

    UP_TO (i, SAMPLED_CGROUPS, SAMPLED_CGROUPS) {
        fresh.cgroups[i].address = cgroup_behind(request->cgroups[i].directory);
        fresh.cgroups[i].id = request->cgroups[i].id;
    }
    bpf_map_update_elem(&samplers, &cgroup_id, &fresh, BPF_ANY);

    struct sampler *sampler = bpf_map_lookup_elem(&samplers, &cgroup_id);
    struct shared_samples *header = bpf_map_lookup_elem(&histories, &cgroup_id);
    if (!sampler || !header || bpf_timer_init(&sampler->timer, &samplers, CLOCK_MONOTONIC))
        return 1;
    return bpf_timer_set_callback(&sampler->timer, on_step) || set_timer(sampler, header);
}
