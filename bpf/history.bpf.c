/* BPF programs that record each run's history from a kernel timer, since no process watches the run. */
#include "bpf/history_layout.h"
#include "bpf/sampling.bpf.h"

#define RECORDER_ROUTINE __noinline
#include "model/recorder_steps.h"

/* A short run has few readings, so its memory is also sampled with its CPU demand. */
#define YOUNG_RUN_NS (IDLE_STEP_MS * REC_MS)

/* Tracing programs read `recorders`, and may not use a map that has timers. The last members are too big for a stack.
 */
struct history_timer {
    struct bpf_timer timer;
    struct shared_run_id run_id;
    struct sampled_cgroups cgroups;
    struct shared_totals totals;
    struct history_input input;
    struct demand_sample sample;
    struct history_memory memory;
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, __u64);
    __type(value, struct history_timer);
} history_timers SEC(".maps");

MAP(chunks, HASH, __u64, struct shared_chunk, 0, BPF_F_NO_PREALLOC);

BORROWED(accounts);
BORROWED(runs);
BORROWED(recorders);

static struct shared_chunk zeros;

/* `store` is the cgroup's id. */
static __always_inline void recorder_store(__u64 store, __u32 slot, const struct history_reading *reading)
{
    __u64 key = CHUNK_KEY(store, slot / CHUNK_SLOTS), index = slot % CHUNK_SLOTS;
    struct shared_chunk *chunk = bpf_map_lookup_elem(&chunks, &key);

    if (!chunk && bpf_map_update_elem(&chunks, &key, &zeros, BPF_NOEXIST) == 0)
        chunk = bpf_map_lookup_elem(&chunks, &key);
    barrier_var(index);
    if (chunk && index < CHUNK_SLOTS)
        chunk->slots[index] = *reading;
}

/* The state of a loop over the run's accounts, one for each CPU. */
struct account_pass {
    struct history_input *input;
    __u64 cgroup_id, since_ns;
    __u64 cpu_ns;
    __u32 switches_counter, migrations_counter;
};

static __always_inline __u64 value_of(const struct shared_counts *account, __u64 counter)
{
    barrier_var(counter);
    return counter < settings.counters ? account->sums[counter].value : 0;
}

static long add_account(__u32 cpu, struct account_pass *pass)
{
    struct shared_counts *account = bpf_map_lookup_percpu_elem(&accounts, &pass->cgroup_id, cpu);
    struct history_input *input = pass->input;
    __u32 count = settings.counters;

    if (!account)
        return 0;
    UP_TO (i, count, HISTORY_EVENTS)
        input->reading.totals[HISTORY_FIRST_EVENT + i] += account->sums[i].value;
    input->switches += value_of(account, (__u64)pass->switches_counter - 1);
    input->migrations += value_of(account, (__u64)pass->migrations_counter - 1);
    input->cpus_used += account->last_seen_ns > pass->since_ns;
    pass->cpu_ns += account->sums[0].enabled_ns;
    return 0;
}

/* Starts `input` with the counters. Returns the CPU time for which they have counted. */
static __noinline __u64 take_accounts(struct history_input *input, const struct shared_recorder *entry)
{
    struct account_pass pass = {
        input, entry->run_id.cgroup_id, entry->started_ns + entry->recorder.last.reading.offset_ns,
        0,     entry->switches_counter, entry->migrations_counter};

    __builtin_memset(input, 0, sizeof *input);
    bpf_loop(settings.possible_cpus, add_account, &pass, 0);
    return pass.cpu_ns;
}

/* The kernel adds the CPU time of child cgroups to their parent's only when somebody reads cpu.stat. */
static __always_inline void add_children(struct history_timer *timer, const struct shared_recorder *entry,
                                         __u64 counted_ns)
{
    struct cgroup *core = cgroup_of(&timer->cgroups, SAMPLED_CORE);
    __u64 least_ns = counted_ns + entry->baseline.totals[HISTORY_CPU_USER] + entry->baseline.totals[HISTORY_CPU_SYSTEM];

    if (core && has_children(&core->self) && timer->totals.cpu_ns < least_ns)
        timer->totals.cpu_ns = least_ns;
}

static __noinline void fill_sample(struct history_timer *timer, __u64 offset_ns)
{
    const struct shared_totals *totals = &timer->totals;
    struct cgroup *cpu = cgroup_of(&timer->cgroups, SAMPLED_CPU);
    struct task_group *group = cpu ? CONTROLLER(cpu, cpu_cgrp_id) : 0;

    timer->sample = (struct demand_sample){offset_ns,
                                           totals->cpu_ns,
                                           REC_MAX(totals->throttled_ns, totals->local_throttled_ns),
                                           0,
                                           (__s64)totals->quota_ns > 0 ? totals->quota_ns : 0,
                                           totals->period_ns};
    if (bpf_core_field_exists(group->cfs_bandwidth.nr_throttled) && group)
        timer->sample.throttled_periods = (__u32)BPF_CORE_READ(group, cfs_bandwidth.nr_throttled);
}

/* Reads only what a sample of demand needs. */
static __noinline void take_cpu_totals(struct history_timer *timer, const struct shared_recorder *entry)
{
    struct cgroup *core = cgroup_of(&timer->cgroups, SAMPLED_CORE), *cpu = cgroup_of(&timer->cgroups, SAMPLED_CPU);

    if (core)
        take_cpu_time(&timer->totals, core);
    if (cpu)
        take_throttling(&timer->totals, CONTROLLER(cpu, cpu_cgrp_id));
    if (core && has_children(&core->self))
        add_children(timer, entry, take_accounts(&timer->input, entry));
}

static long add_memory_stat(__u32 cpu, struct pass *pass)
{
    void *stats = on_cpu(pass->subject, cpu);

    pass->sum += WORD(struct memcg_vmstats_percpu, stats, state, pass->index) -
                 WORD(struct memcg_vmstats_percpu, stats, state_prev, pass->index);
    return 0;
}

/* One of memory.stat's amounts of memory, in bytes. */
static __noinline __u64 memory_stat(struct mem_cgroup *memory, __u64 index)
{
    struct memcg_vmstats *sums = BPF_CORE_READ(memory, vmstats);
    struct pass pass = {.subject = BPF_CORE_READ(memory, vmstats_percpu), .index = index};

    pass.sum = WORD(struct memcg_vmstats, sums, state, index) + WORD(struct memcg_vmstats, sums, state_pending, index);
    bpf_loop(settings.possible_cpus, add_memory_stat, &pass, 0);
    return (__s64)pass.sum > 0 ? pass.sum * settings.page_size : 0;
}

/* Global, like the next functions, to be verified once. */
__noinline int sample_memory(__u64 cgroup_id)
{
    enum { INACTIVE_ANON, ACTIVE_ANON, INACTIVE_FILE, UNEVICTABLE = 4, FILE_MAPPED_AMONG_SOME = 15 };
    enum { DIRTY_AFTER_MAPPED = 2, WRITEBACK_AFTER_MAPPED };
    struct history_timer *timer = bpf_map_lookup_elem(&history_timers, &cgroup_id);
    struct shared_recorder *entry = bpf_map_lookup_elem(&recorders, &cgroup_id);
    struct cgroup *cgroup = timer ? cgroup_of(&timer->cgroups, SAMPLED_MEMORY) : 0;
    struct mem_cgroup *memory = cgroup ? CONTROLLER(cgroup, memory_cgrp_id) : 0;

    if (!timer || !entry || !memory || !bpf_core_field_exists(memory->vmstats))
        return 0;

    struct history_memory *sample = &timer->memory;
    __u64 most_pages = BPF_CORE_READ(memory, memory.max);

    sample->watermark = BPF_CORE_READ(memory, memory.watermark) * settings.page_size;
    sample->usage = (__u64)BPF_CORE_READ(memory, memory.usage.counter) * settings.page_size;
    sample->limit = most_pages >> 40 ? 0 : most_pages * settings.page_size;
    sample->anon = memory_stat(memory, INACTIVE_ANON);
    sample->anon += memory_stat(memory, ACTIVE_ANON);
    sample->anon += memory_stat(memory, UNEVICTABLE);

    __u64 mapped =
        has_all_node_items() ? bpf_core_enum_value(enum node_stat_item, NR_FILE_MAPPED) : FILE_MAPPED_AMONG_SOME;
    sample->unused_cache = memory_stat(memory, mapped);
    sample->unused_cache += memory_stat(memory, mapped + DIRTY_AFTER_MAPPED);
    sample->unused_cache += memory_stat(memory, mapped + WRITEBACK_AFTER_MAPPED);
    sample->unused_cache = rec_excess(memory_stat(memory, INACTIVE_FILE), sample->unused_cache);
    return recorder_add_memory(&entry->recorder, sample);
}

__noinline int is_stacked(const struct shared_recorder *entry, __u64 major)
{
    UP_TO (i, entry ? 6 : 0, 6)
        if (entry->stacked_majors[i] == major)
            return 1;
    return 0;
}

/* The bytes that were read, or written, by the rule of disk_sums_result. */
__noinline int add_disk_bytes_up(__u64 *sum, const struct shared_totals *totals, const struct shared_recorder *entry,
                                 __u64 is_written)
{
    __u64 most_on_stacked = 0;

    if (!sum || !totals)
        return 0;
    UP_TO (i, TOTALS_MOST_DISKS, TOTALS_MOST_DISKS) {
        __u64 bytes = is_written ? totals->disks[i].written : totals->disks[i].read;

        if (is_stacked(entry, totals->disks[i].major))
            most_on_stacked = REC_MAX(most_on_stacked, bytes);
        else
            *sum += bytes;
    }
    *sum = *sum ?: most_on_stacked;
    return 0;
}

/* The system time within the exact CPU time, in proportion to the timer ticks, as system_time_by_ticks gives it. */
__noinline int split_cpu_time(struct history_reading *reading, __u64 cpu_ns, __u64 user_ticks_ns, __u64 system_ticks_ns)
{
    __u64 all = user_ticks_ns + system_ticks_ns, shift = all >> 48 ? 32 : all >> 32 ? 16 : 0;
    __u64 share = ((system_ticks_ns >> shift) << 31) / REC_MAX(all >> shift, 1);
    __u64 system_ns = (cpu_ns >> 31) * share + ((cpu_ns & 0x7fffffff) * share >> 31);

    if (!reading)
        return 0;
    reading->totals[HISTORY_CPU_SYSTEM] = system_ns;
    reading->totals[HISTORY_CPU_USER] = rec_excess(cpu_ns, system_ns);
    return 0;
}

__noinline int subtract_baseline(struct history_reading *reading, const struct history_reading *baseline)
{
    if (!reading || !baseline)
        return 0;
    UP_TO (i, HISTORY_THROTTLED_DEMAND, HISTORY_THROTTLED_DEMAND)
        reading->totals[i] = rec_excess(reading->totals[i], baseline->totals[i]);
    reading->oom_kills = (__u32)rec_excess(reading->oom_kills, baseline->oom_kills);
    reading->pids_refused = (__u32)rec_excess(reading->pids_refused, baseline->pids_refused);
    return 0;
}

/* Reads the counters and all totals into the timer's `input`. */
__noinline int take_reading(__u64 cgroup_id, __u64 now_ns)
{
    struct history_timer *timer = bpf_map_lookup_elem(&history_timers, &cgroup_id);
    struct shared_recorder *entry = bpf_map_lookup_elem(&recorders, &cgroup_id);

    if (!timer || !entry)
        return 0;

    struct history_reading *reading = &timer->input.reading;
    const struct shared_totals *totals = &timer->totals;
    __u64 counted_ns = take_accounts(&timer->input, entry);

    add_children(timer, entry, counted_ns);
    reading->offset_ns = now_ns - entry->started_ns;
    reading->suspended = rec_excess(bpf_ktime_get_boot_ns(), now_ns + entry->suspended_ns) / HISTORY_SUSPEND_UNIT_NS;
    split_cpu_time(reading, totals->cpu_ns, totals->user_ticks_ns, totals->system_ticks_ns);
    reading->totals[HISTORY_THROTTLED] = REC_MAX(totals->throttled_ns, totals->local_throttled_ns);
    reading->totals[HISTORY_CPU_PRESSURE] = totals->cpu_some_ns;
    reading->totals[HISTORY_STARVED] = totals->cpu_full_ns;
    reading->totals[HISTORY_MEMORY_PRESSURE] = totals->memory_some_ns;
    reading->totals[HISTORY_IO_PRESSURE] = totals->io_some_ns;
    reading->totals[HISTORY_REFAULTS] = totals->refaults;
    add_disk_bytes_up(&reading->totals[HISTORY_IO_READ], totals, entry, 0);
    add_disk_bytes_up(&reading->totals[HISTORY_IO_WRITTEN], totals, entry, 1);
    reading->oom_kills = (__u32)totals->oom_kills;

    struct cgroup *cgroup = cgroup_of(&timer->cgroups, SAMPLED_PIDS);
    struct pids_cgroup *pids = cgroup ? CONTROLLER(cgroup, pids_cgrp_id) : 0;
    __u64 parts = totals->parts;
    if (pids && bpf_core_field_exists(pids->watermark)) {
        reading->pids_refused = (__u32)refused_forks(pids);
        parts |= TOTALS_REFUSALS;
    }
    entry->missing_parts |= ~parts;
    return subtract_baseline(reading, &entry->baseline);
}

__noinline int take_all_totals(__u64 cgroup_id)
{
    struct history_timer *timer = bpf_map_lookup_elem(&history_timers, &cgroup_id);

    if (timer)
        take_totals(&timer->totals, &timer->cgroups);
    return 0;
}

/* Adds a sample of CPU demand. With `is_read`, the timer already has the totals. */
__noinline int sample_demand(__u64 cgroup_id, __u64 offset_ns, __u64 is_read)
{
    struct history_timer *timer = bpf_map_lookup_elem(&history_timers, &cgroup_id);
    struct shared_recorder *entry = bpf_map_lookup_elem(&recorders, &cgroup_id);

    if (!timer || !entry)
        return 0;
    if (!is_read)
        take_cpu_totals(timer, entry);
    fill_sample(timer, offset_ns);
    if (!entry->recorder.reading_due_ns)
        recorder_start(&entry->recorder, &timer->sample);
    else
        recorder_add_sample(&entry->recorder, &timer->sample,
                            cpu_spread_of(&entry->recorder.last, &timer->input, STALLED_STEP_MS));
    return 0;
}

static __always_inline long set_timer(struct history_timer *timer, struct shared_recorder *entry, __u64 due_ns)
{
    entry->due_ns = due_ns;
    return bpf_timer_start(&timer->timer, rec_excess(due_ns + WAIT_FOR_TICK_NS, bpf_ktime_get_ns()), 0);
}

/* A run that has ended may wait long for its report, so its history is not overwritten meanwhile. */
static int on_due(void *map __attribute__((unused)), __u64 *key, struct history_timer *timer)
{
    __u64 cgroup_id = *key, now_ns = bpf_ktime_get_ns();
    struct shared_recorder *entry = bpf_map_lookup_elem(&recorders, &cgroup_id);
    struct shared_run *run = bpf_map_lookup_elem(&runs, &cgroup_id);

    if (!entry || !run || run->token != timer->run_id.token)
        return 0;
    if (run->occupancy != SHARED_OCCUPIED) {
        set_timer(timer, entry, now_ns + IDLE_STEP_MS * REC_MS);
        return 0;
    }

    /* A sample is dated before the timer's delay, so that its period stays as scheduled. */
    __u64 offset_ns = now_ns - entry->started_ns, sampled_ns = offset_ns - WAIT_FOR_TICK_NS;
    __u64 is_reading_due = offset_ns >= entry->recorder.reading_due_ns;

    if (is_reading_due) {
        take_all_totals(cgroup_id);
        take_reading(cgroup_id, now_ns);
    }
    if (offset_ns >= entry->recorder.sample_due_ns)
        sample_demand(cgroup_id, sampled_ns, is_reading_due);
    if (is_reading_due || offset_ns < YOUNG_RUN_NS)
        sample_memory(cgroup_id);
    if (is_reading_due)
        recorder_add_reading(&entry->recorder, cgroup_id, &timer->input);
    set_timer(timer, entry, entry->started_ns + recorder_due_ns(&entry->recorder));
    return 0;
}

SEC("syscall")
int start_recording(const struct sampling_request *request)
{
    __u64 cgroup_id = request->run_id.cgroup_id;

    _Static_assert(sizeof zeros >= sizeof(struct history_timer), "a new timer is copied from `zeros`");
    bpf_map_update_elem(&history_timers, &cgroup_id, &zeros, BPF_ANY);

    struct history_timer *timer = bpf_map_lookup_elem(&history_timers, &cgroup_id);
    struct shared_recorder *entry = bpf_map_lookup_elem(&recorders, &cgroup_id);
    if (!timer || !entry || bpf_timer_init(&timer->timer, &history_timers, CLOCK_MONOTONIC))
        return 1;
    timer->run_id = request->run_id;
    find_cgroups(&timer->cgroups, request);
    sample_demand(cgroup_id, rec_excess(bpf_ktime_get_ns(), entry->started_ns + WAIT_FOR_TICK_NS), 0);
    sample_memory(cgroup_id);
    return bpf_timer_set_callback(&timer->timer, on_due) ||
           set_timer(timer, entry, entry->started_ns + recorder_due_ns(&entry->recorder));
}
