/*
 * Reads a cgroup's totals from the kernel's own structures, for BPF programs. A total that this kernel stores in
 * another way is left out, and so stays unknown.
 */
#pragma once

#include "bpf/program.bpf.h"
#include "bpf/shared_layout.h"

/* libbpf finds the real offsets and values of all these. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
enum cgroup_subsys_id { cpu_cgrp_id, io_cgrp_id, memory_cgrp_id, pids_cgrp_id };
enum psi_states { PSI_IO_SOME, PSI_MEM_SOME, PSI_CPU_SOME, PSI_CPU_FULL, PSI_NONIDLE };
enum memcg_memory_event { MEMCG_MAX, MEMCG_OOM, MEMCG_OOM_KILL, MEMCG_OOM_GROUP_KILL };
enum pidcg_event { PIDCG_FORKFAIL };
enum node_stat_item { WORKINGSET_REFAULT_ANON, NR_FILE_MAPPED, NR_VM_NODE_STAT_ITEMS };

struct list_head {
    struct list_head *next;
};
struct hlist_node {
    struct hlist_node *next;
};
struct hlist_head {
    struct hlist_node *first;
};
struct task_cputime {
    __u64 stime, utime;
    unsigned long long sum_exec_runtime;
};
struct cgroup_base_stat {
    struct task_cputime cputime;
};
struct cgroup_rstat_cpu {
    struct cgroup_base_stat bstat, last_bstat;
};
struct cgroup_rstat_base_cpu {
    struct cgroup_base_stat bstat, last_bstat;
};
struct psi_group_cpu {
    __u32 state_mask, times[1], times_prev[1];
};
struct psi_group {
    struct psi_group_cpu *pcpu;
    __u64 total[1];
};
/* These have two dimensions. The BTF of some kernels keeps both, and that of others makes them one. */
struct psi_group_cpu___nested {
    __u32 times_prev[1][1];
};
struct psi_group___nested {
    __u64 total[1][1];
};
struct kernfs_node {
    __u64 id;
    void *priv;
};
struct cgroup_root {
    int hierarchy_id;
};
struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
    struct list_head children;
};
struct cgroup {
    struct cgroup_subsys_state self, *subsys[1];
    struct kernfs_node *kn;
    struct cgroup_root *root;
    struct cgroup_base_stat bstat;
    struct cgroup_rstat_base_cpu *rstat_base_cpu; /* from Linux 6.16 */
    struct cgroup_rstat_cpu *rstat_cpu;
    struct psi_group *psi;
};
struct cfs_bandwidth {
    __s64 period;
    __u64 quota, throttled_time;
    int nr_throttled;
};
struct task_group {
    struct task_group *parent;
    struct cfs_rq **cfs_rq; /* or in the newest kernels a per-CPU pointer */
    struct cfs_bandwidth cfs_bandwidth;
};
struct cfs_rq {
    struct task_group *tg;
    __u64 throttled_clock_self_time;
};
typedef struct {
    __s64 counter;
} atomic_long_t;
struct page_counter {
    atomic_long_t usage;
    unsigned long watermark, max;
};
struct memcg_vmstats {
    long state[1], state_pending[1];
};
struct memcg_vmstats_percpu {
    long state[1], state_prev[1];
};
struct mem_cgroup {
    struct page_counter memory;
    _Bool oom_group;
    int oom_kill_disable; /* only where cgroup v1 is built in */
    atomic_long_t memory_events[1], memory_events_local[1];
    struct memcg_vmstats *vmstats;
    struct memcg_vmstats_percpu *vmstats_percpu;
};
struct pids_cgroup {
    __s64 watermark;
    atomic_long_t limit;
    atomic_long_t events_local[1]; /* from Linux 6.11 */
    atomic_long_t events_limit;    /* before it */
};
struct gendisk {
    int major;
};
struct request_queue {
    struct gendisk *disk;
    struct throtl_data *td;
};
struct blkg_iostat {
    __u64 bytes[2]; /* read, and written */
};
struct blkg_iostat_set {
    struct blkg_iostat cur, last;
};
struct blkcg_gq {
    struct request_queue *q;
    struct hlist_node blkcg_node;
    struct blkg_iostat_set *iostat_cpu, iostat;
    struct blkg_policy_data *pd[1];
};
struct percpu_counter {
    __s64 count;
    __s32 *counters;
};
struct blkg_rwstat {
    struct percpu_counter cpu_cnt[2]; /* read, and written */
    atomic_long_t aux_cnt[2];         /* of children that have gone */
};
struct throtl_grp {
    struct throtl_data *td;
    struct blkg_rwstat stat_bytes;
};
struct blkcg {
    struct hlist_head blkg_list;
};
struct bpf_array {
    void *pptrs[1];
};
#pragma clang attribute pop

#define V2_HIERARCHY 0

const volatile struct totals_settings settings = {1, 1, 1};

/* A placeholder, which the loader replaces with the main object's map of the same name. */
#define BORROWED(name)                                                                                                 \
    struct {                                                                                                           \
        __uint(type, BPF_MAP_TYPE_HASH);                                                                               \
    } name SEC(".maps")

/* Only its address matters: see on_cpu. */
PER_CPU(landmark, __u64, 1);

static __always_inline __u64 read_word(const void *address)
{
    __u64 word = 0;

    bpf_probe_read_kernel(&word, sizeof word, address);
    return word;
}

/* The address of an array's item. The verifier allows no index into a kernel array, nor sums with a typed pointer. */
#define ITEM(type, pointer, array, index)                                                                              \
    ((char *)(pointer) + bpf_core_field_offset(((type *)0)->array) + (index) * sizeof(((type *)0)->array[0]))
#define WORD(type, pointer, array, index) read_word(ITEM(type, pointer, array, index))
/* array[0][index], whether the BTF has the array flat or nested. */
#define FIRST_ROW_WORD(type, pointer, array, index)                                                                    \
    (bpf_core_field_exists(((type *)0)->array)                                                                         \
         ? WORD(type, pointer, array, index)                                                                           \
         : read_word(ITEM(type##___nested, pointer, array, 0) + (index) * sizeof(((type *)0)->array[0])))

static __always_inline char *as_address(const void *pointer)
{
    return (char *)read_word(&pointer);
}

/*
 * The address of one CPU's copy of per-CPU data. The kernel's table of offsets has no symbol on most builds. But a CPU
 * has the same offset for all such data, so the map `landmark` reveals it.
 */
static __always_inline void *on_cpu(const void *per_cpu, __u32 cpu)
{
    char *copy = as_address(bpf_map_lookup_percpu_elem(&landmark, &(__u32){0}, cpu));
    char *origin = (char *)WORD(struct bpf_array, as_address(&landmark), pptrs, 0);

    return (void *)((__u64)per_cpu + (__u64)(copy - origin));
}

#define CONTROLLER(of, id)                                                                                             \
    (bpf_core_enum_value_exists(enum cgroup_subsys_id, id)                                                             \
         ? (void *)WORD(struct cgroup, of, subsys, bpf_core_enum_value(enum cgroup_subsys_id, id))                     \
         : 0)

/* The state of a loop over the CPUs. The kernel keeps most totals as a sum, plus on each CPU a part not yet added. */
struct pass {
    struct shared_totals *totals;
    void *subject;
    __u64 index, sum, weights;
};

#define NOT_YET_ADDED(stat, field)                                                                                     \
    (BPF_CORE_READ(stat, bstat.cputime.field) - BPF_CORE_READ(stat, last_bstat.cputime.field))
#define ADD_CPU_TIME(totals, stat)                                                                                     \
    ({                                                                                                                 \
        (totals)->cpu_ns += NOT_YET_ADDED(stat, sum_exec_runtime);                                                     \
        (totals)->user_ticks_ns += NOT_YET_ADDED(stat, utime);                                                         \
        (totals)->system_ticks_ns += NOT_YET_ADDED(stat, stime);                                                       \
    })

static long add_cpu_time(__u32 cpu, struct pass *pass)
{
    struct cgroup *cgroup = pass->subject;

    if (bpf_core_field_exists(cgroup->rstat_base_cpu)) {
        struct cgroup_rstat_base_cpu *stat = on_cpu(BPF_CORE_READ(cgroup, rstat_base_cpu), cpu);
        ADD_CPU_TIME(pass->totals, stat);
    } else {
        struct cgroup_rstat_cpu *stat = on_cpu(BPF_CORE_READ(cgroup, rstat_cpu), cpu);
        ADD_CPU_TIME(pass->totals, stat);
    }
    return 0;
}

static __noinline __u32 take_cpu_time(struct shared_totals *totals, struct cgroup *cgroup)
{
    totals->cpu_ns = BPF_CORE_READ(cgroup, bstat.cputime.sum_exec_runtime);
    totals->user_ticks_ns = BPF_CORE_READ(cgroup, bstat.cputime.utime);
    totals->system_ticks_ns = BPF_CORE_READ(cgroup, bstat.cputime.stime);
    bpf_loop(settings.possible_cpus, add_cpu_time, &(struct pass){.totals = totals, .subject = cgroup}, 0);
    return TOTALS_CPU_TIME;
}

/* A CPU's time in `state` that is not yet in the sum. While the state lasts, the sum may be ahead; that gives 0. */
static __always_inline __u32 recent_time(struct psi_group_cpu *times, __u64 state)
{
    __u32 recent = (__u32)WORD(struct psi_group_cpu, times, times, state) -
                   (__u32)FIRST_ROW_WORD(struct psi_group_cpu, times, times_prev, state);

    return BPF_CORE_READ(times, state_mask) >> state & 1 && (__s32)recent < 0 ? 0 : recent;
}

/* A cgroup's pressure is the mean of its CPUs', each weighted by the time that the cgroup had a task there. */
static long add_pressure(__u32 cpu, struct pass *pass)
{
    struct psi_group_cpu *times = on_cpu(pass->subject, cpu);
    __u64 weight = recent_time(times, bpf_core_enum_value(enum psi_states, PSI_NONIDLE)) / 1024;

    pass->sum += recent_time(times, pass->index) * weight;
    pass->weights += weight;
    return 0;
}

static __noinline __u64 pressure_of(struct psi_group *group, __u64 state)
{
    struct pass pass = {.subject = BPF_CORE_READ(group, pcpu), .index = state};

    bpf_loop(settings.possible_cpus, add_pressure, &pass, 0);
    return FIRST_ROW_WORD(struct psi_group, group, total, state) + pass.sum / (pass.weights ?: 1);
}

static __always_inline __u32 take_pressure(struct shared_totals *totals, struct cgroup *cgroup)
{
    if (!bpf_core_field_exists(((struct psi_group *)0)->pcpu) || !bpf_core_field_exists(cgroup->psi))
        return 0;

    struct psi_group *group = BPF_CORE_READ(cgroup, psi);
    if (!group)
        return 0;
    totals->cpu_some_ns = pressure_of(group, bpf_core_enum_value(enum psi_states, PSI_CPU_SOME));
    totals->cpu_full_ns = pressure_of(group, bpf_core_enum_value(enum psi_states, PSI_CPU_FULL));
    totals->memory_some_ns = pressure_of(group, bpf_core_enum_value(enum psi_states, PSI_MEM_SOME));
    totals->io_some_ns = pressure_of(group, bpf_core_enum_value(enum psi_states, PSI_IO_SOME));
    return TOTALS_PRESSURE;
}

/* A queue points back to its group, which tells which of the two layouts this kernel has. */
static long add_local_throttling(__u32 cpu, struct pass *pass)
{
    struct task_group *group = pass->subject;
    struct cfs_rq **queues = BPF_CORE_READ(group, cfs_rq);
    struct cfs_rq *queue = (void *)read_word(queues + cpu);

    if (BPF_CORE_READ(queue, tg) != group)
        queue = on_cpu(queues, cpu);
    if (BPF_CORE_READ(queue, tg) == group) {
        pass->sum += BPF_CORE_READ(queue, throttled_clock_self_time);
        pass->weights++;
    }
    return 0;
}

/* `sum` is the throttled time, or 0 before Linux 6.6. `weights` is 0 if the kernel keeps it but it was not found. */
static __always_inline struct pass local_throttling(struct task_group *group)
{
    struct pass pass = {.subject = group};

    if (bpf_core_field_exists(((struct cfs_rq *)0)->throttled_clock_self_time))
        bpf_loop(settings.possible_cpus, add_local_throttling, &pass, 0);
    else
        pass.weights = 1;
    return pass;
}

static __noinline __u32 take_throttling(struct shared_totals *totals, struct task_group *group)
{
    if (!bpf_core_field_exists(group->cfs_bandwidth.throttled_time) || !group)
        return TOTALS_THROTTLING;
    totals->quota_ns = BPF_CORE_READ(group, cfs_bandwidth.quota);
    totals->period_ns = BPF_CORE_READ(group, cfs_bandwidth.period);
    totals->throttled_ns = BPF_CORE_READ(group, cfs_bandwidth.throttled_time);

    const struct pass local = local_throttling(group);
    totals->local_throttled_ns = local.sum;
    return local.weights ? TOTALS_THROTTLING : 0;
}

/* Adds the refaults of anonymous pages and of files, which are neighbours in the array. */
#define REFAULTS(type, pointer, array, first)                                                                          \
    (WORD(type, pointer, array, first) + WORD(type, pointer, array, (first) + 1))

static long add_refaults(__u32 cpu, struct pass *pass)
{
    void *stats = on_cpu(pass->subject, cpu);

    pass->sum += REFAULTS(struct memcg_vmstats_percpu, stats, state, pass->index) -
                 REFAULTS(struct memcg_vmstats_percpu, stats, state_prev, pass->index);
    return 0;
}

/* From Linux 6.10 a cgroup keeps only some of a node's items. */
static __always_inline int has_all_node_items(void)
{
    return bpf_core_field_size(((struct memcg_vmstats *)0)->state) / sizeof(long) >
           bpf_core_enum_value(enum node_stat_item, NR_VM_NODE_STAT_ITEMS);
}

static __always_inline __u64 index_of_refaults(void)
{
    enum { AFTER_LISTS_AND_SLABS = 7 };

    return has_all_node_items() ? bpf_core_enum_value(enum node_stat_item, WORKINGSET_REFAULT_ANON)
                                : AFTER_LISTS_AND_SLABS;
}

static __always_inline __u32 take_refaults(struct shared_totals *totals, struct mem_cgroup *memory)
{
    if (!bpf_core_field_exists(memory->vmstats))
        return 0;

    struct memcg_vmstats *sums = BPF_CORE_READ(memory, vmstats);
    __u64 first = index_of_refaults();
    struct pass pass = {.subject = BPF_CORE_READ(memory, vmstats_percpu), .index = first};

    pass.sum =
        REFAULTS(struct memcg_vmstats, sums, state, first) + REFAULTS(struct memcg_vmstats, sums, state_pending, first);
    bpf_loop(settings.possible_cpus, add_refaults, &pass, 0);
    totals->refaults = pass.sum;
    return TOTALS_REFAULTS;
}

#define MEMORY_EVENTS(memory, array, event)                                                                            \
    WORD(struct mem_cgroup, memory, array, bpf_core_enum_value(enum memcg_memory_event, event))

static __noinline __u32 take_memory(struct shared_totals *totals, struct mem_cgroup *memory)
{
    if (!bpf_core_field_exists(memory->memory.watermark) || !memory)
        return 0;
    totals->most_pages = BPF_CORE_READ(memory, memory.max);
    totals->peak_pages = BPF_CORE_READ(memory, memory.watermark);
    totals->oom_kills = MEMORY_EVENTS(memory, memory_events, MEMCG_OOM_KILL);
    return TOTALS_MEMORY | take_refaults(totals, memory);
}

static long add_disk_bytes(__u32 cpu, struct pass *pass)
{
    struct blkg_iostat_set *stat = on_cpu(pass->subject, cpu);
    __u64 disk = pass->index % TOTALS_MOST_DISKS;

    pass->totals->disks[disk].read += BPF_CORE_READ(stat, cur.bytes[0]) - BPF_CORE_READ(stat, last.bytes[0]);
    pass->totals->disks[disk].written += BPF_CORE_READ(stat, cur.bytes[1]) - BPF_CORE_READ(stat, last.bytes[1]);
    return 0;
}

static long add_counter(__u32 cpu, struct pass *pass)
{
    pass->sum += (__s32)read_word(on_cpu(pass->subject, cpu));
    return 0;
}

static __noinline __u64 counter_value(struct percpu_counter *counter)
{
    struct pass pass = {.subject = BPF_CORE_READ(counter, counters), .sum = BPF_CORE_READ(counter, count)};

    bpf_loop(settings.possible_cpus, add_counter, &pass, 0);
    return pass.sum;
}

/* Cgroup v1 has a disk's bytes in the data of its throttling policy, which points to the disk's own. */
static __noinline struct throtl_grp *find_throttling_policy(struct blkcg_gq *disk)
{
    enum { MOST_POLICIES = 6 };
    struct throtl_data *data = BPF_CORE_READ(disk, q, td);

#pragma unroll
    for (int i = 0; i < MOST_POLICIES; i++) {
        struct throtl_grp *policy = (void *)WORD(struct blkcg_gq, disk, pd, i);

        if (data && BPF_CORE_READ(policy, td) == data)
            return policy;
    }
    return 0;
}

static long add_disk(__u64 index, struct pass *pass)
{
    struct hlist_node *node = pass->subject;
    struct blkcg_gq *disk = (void *)((char *)node - bpf_core_field_offset(struct blkcg_gq, blkcg_node));
    struct shared_totals *totals = pass->totals;

    if (!node || index >= TOTALS_MOST_DISKS)
        return 1;
    totals->disks[index].major = BPF_CORE_READ(disk, q, disk, major);
    pass->subject = BPF_CORE_READ(node, next);
    if (pass->index != V2_HIERARCHY) {
        struct throtl_grp *policy = bpf_core_type_exists(struct throtl_grp) ? find_throttling_policy(disk) : 0;

        if (!policy)
            return 0;
        totals->disks[index].read =
            counter_value(&policy->stat_bytes.cpu_cnt[0]) + BPF_CORE_READ(policy, stat_bytes.aux_cnt[0].counter);
        totals->disks[index].written =
            counter_value(&policy->stat_bytes.cpu_cnt[1]) + BPF_CORE_READ(policy, stat_bytes.aux_cnt[1].counter);
        return 0;
    }
    totals->disks[index].read = BPF_CORE_READ(disk, iostat.cur.bytes[0]);
    totals->disks[index].written = BPF_CORE_READ(disk, iostat.cur.bytes[1]);
    bpf_loop(settings.possible_cpus, add_disk_bytes,
             &(struct pass){.totals = totals, .subject = BPF_CORE_READ(disk, iostat_cpu), .index = index}, 0);
    return 0;
}

static __noinline __u32 take_io(struct shared_totals *totals, struct blkcg *io, __u64 hierarchy)
{
    if (!bpf_core_field_exists(io->blkg_list) || !io)
        return 0;

    struct pass pass = {.totals = totals, .subject = BPF_CORE_READ(io, blkg_list.first), .index = hierarchy};
    bpf_loop(TOTALS_MOST_DISKS, add_disk, &pass, 0);
    return pass.subject ? 0 : TOTALS_IO;
}

static __always_inline __u32 take_pids(struct shared_totals *totals, struct pids_cgroup *pids)
{
    if (!bpf_core_field_exists(pids->watermark) || !pids)
        return 0;
    totals->most_pids = BPF_CORE_READ(pids, limit.counter);
    totals->peak_pids = BPF_CORE_READ(pids, watermark);
    return TOTALS_PIDS;
}

/* The refused forks of the cgroup's own tasks, whichever limit refused them. */
static __always_inline __u64 refused_forks(struct pids_cgroup *pids)
{
    if (bpf_core_field_exists(pids->events_limit))
        return (__u64)BPF_CORE_READ(pids, events_limit.counter);
    return WORD(struct pids_cgroup, pids, events_local, bpf_core_enum_value(enum pidcg_event, PIDCG_FORKFAIL));
}

/* A child that has been removed stays on the list until its totals have been added to its parent's. */
static __always_inline int has_children(struct cgroup_subsys_state *controller)
{
    return BPF_CORE_READ(controller, children.next) !=
           (void *)((char *)controller + bpf_core_field_offset(struct cgroup_subsys_state, children));
}
