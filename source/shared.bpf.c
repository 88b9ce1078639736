/* Credits each CPU's counters to the containers that ran on it, whenever the CPU changes cgroup. */
#include "source/shared_layout.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

/* The kernel lets only GPL-compatible programs read counters. */
char program_license[] SEC("license") = "Dual MIT/GPL";

/* The few kernel fields that are used; libbpf finds their real offsets. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct kernfs_node {
    __u64 id;
};
struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};
struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
};
struct css_set {
    struct cgroup *dfl_cgrp;
};
struct task_struct {
    struct css_set *cgroups;
};
#pragma clang attribute pop

/* Unrolled: before Linux 6.7 the verifier refuses a loop or not by how the compiler happened to lay it out. */
#define UP_TO(i, count, most) _Pragma("unroll") for (__u32 i = 0; i < (most); i++) if (i < (count))

/* Set by the loader, as are the maps' sizes. */
const volatile struct shared_settings settings = {.counters = 1};

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(map_flags, BPF_F_PRESERVE_ELEMS);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} counters SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_HASH);
    __uint(key_size, sizeof(__u64));
    __uint(value_size, sizeof(struct shared_account));
} accounts SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct shared_cpu));
} cpus SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct shared_info));
} info SEC(".maps");

/* Most of a read is the kernel looking at its clock, so that is done only for counters that can be multiplexed. */
static __always_inline long read_one(const struct shared_cpu *cpu, __u32 first, __u32 i,
                                     struct bpf_perf_event_value *now)
{
    *now = (struct bpf_perf_event_value){cpu->read_ns, cpu->read_ns, cpu->read_ns};
    if (settings.switches >> i & 1)
        now->counter = cpu->switches;
    if ((settings.clocks | settings.switches) >> i & 1)
        return 0;
    if (!(settings.untimed >> i & 1))
        return bpf_perf_event_read_value(&counters, first + i, now, sizeof *now);
    now->counter = bpf_perf_event_read(&counters, first + i);
    return (__s64)now->counter < 0 || cpu->failed & settings.reference;
}

/* Leaves each counter's advance since the last read in `step`. */
static __noinline void read_counters(struct shared_cpu *cpu)
{
    __u32 count = settings.counters, first = bpf_get_smp_processor_id() * count;

    cpu->failed = 0;
    cpu->read_ns = bpf_ktime_get_ns();
    UP_TO (i, count, SHARED_MOST_COUNTERS) {
        struct shared_sum *total = &cpu->counters[i].total, *step = &cpu->counters[i].step;
        struct bpf_perf_event_value now;

        /* A counter whose clock stands still was stopped when its CPU went offline. */
        if (read_one(cpu, first, i, &now) || now.enabled == total->enabled_ns) {
            cpu->failed |= 1ULL << i;
            *step = (struct shared_sum){0};
            continue;
        }
        step->value = now.counter - total->value;
        step->enabled_ns = now.enabled - total->enabled_ns;
        step->waiting_ns = now.enabled - now.running - total->waiting_ns;
        *total = (struct shared_sum){now.counter, now.enabled, now.enabled - now.running};
    }
}

static __noinline void add_steps(struct shared_account *account, const struct shared_cpu *cpu)
{
    __u32 count = settings.counters;

    UP_TO (i, count, SHARED_MOST_COUNTERS) {
        account->sums[i].value += cpu->counters[i].step.value;
        account->sums[i].enabled_ns += cpu->counters[i].step.enabled_ns;
        account->sums[i].waiting_ns += cpu->counters[i].step.waiting_ns;
    }
}

static __always_inline void credit_owners(struct shared_cpu *cpu)
{
    __u64 failed = cpu->failed;

    read_counters(cpu);
    failed = (failed | cpu->failed) & ~cpu->foreign;

    UP_TO (owner, cpu->owner_count, SHARED_MOST_OWNERS) {
        struct shared_account *account = bpf_map_lookup_elem(&accounts, &cpu->owners[owner]);

        if (!account)
            continue;
        account->last_seen_ns = cpu->read_ns;
        account->failed |= failed;
        add_steps(account, cpu);
    }
}

static __always_inline void find_owners(struct shared_cpu *cpu, struct cgroup *cgroup)
{
    volatile __u64 *owner_count = &cpu->owner_count;

    *owner_count = 0;
    /* The root is never a container, so the idle task costs no look-up. */
    UP_TO (level, SHARED_DEEPEST, SHARED_DEEPEST) {
        if (!cgroup->self.parent)
            break;
        __u64 id = cgroup->kn->id, count = *owner_count;
        struct shared_account *account = bpf_map_lookup_elem(&accounts, &id);

        if (account && count < SHARED_MOST_OWNERS) {
            cpu->owners[count] = id;
            *owner_count = count + 1;
        } else if (account) {
            account->failed = ~0ULL;
        }
        cgroup = cgroup->self.parent->cgroup;
    }
}

/*
 * What ran is taken from the CPU's own record, not from the task that leaves: that task may have been moved to another
 * cgroup meanwhile, which would then be credited with time that it never had.
 */
static __noinline void change_cgroup(struct shared_cpu *cpu, struct cgroup *cgroup)
{
    int was_counted = cpu->owner_count != 0;

    *(volatile __u64 *)&cpu->busy = 1;
    if (was_counted)
        credit_owners(cpu);
    cpu->cgroup = cgroup->kn->id;
    find_owners(cpu, cgroup);
    if (!was_counted && cpu->owner_count)
        read_counters(cpu);
    *(volatile __u64 *)&cpu->busy = 0;
}

static __always_inline struct shared_cpu *this_cpu(void)
{
    return bpf_map_lookup_elem(&cpus, &(__u32){0});
}

static __always_inline int enter(struct shared_cpu *cpu, struct task_struct *task, int even_if_same)
{
    struct cgroup *cgroup = task->cgroups->dfl_cgrp;

    if (!cpu || cpu->busy)
        return 0;
    cpu->task = (__u64)task;
    if (cpu->cgroup != cgroup->kn->id || even_if_same)
        change_cgroup(cpu, cgroup);
    return 0;
}

/* The arguments are: preempted, the task that leaves, the task that comes. */
SEC("tp_btf/sched_switch")
int on_switch(void **arguments)
{
    struct task_struct *leaving = arguments[1];
    struct shared_cpu *cpu = this_cpu();

    if (!cpu)
        return 0;
    /* Its arrival was missed, so nobody can tell what was its own: both sides' counts are incomplete. */
    if (cpu->task != (__u64)leaving && cpu->cgroup != leaving->cgroups->dfl_cgrp->kn->id) {
        cpu->failed = ~0ULL;
        enter(cpu, leaving, 0);
        cpu->failed = ~0ULL;
    }
    cpu->switches++;
    return enter(cpu, arguments[2], 0);
}

/* Some kernels do not announce every switch. From Linux 6.16, the task that comes announces itself as well. */
SEC("tp_btf/sched_exit_tp")
int on_arrival(void **arguments __attribute__((unused)))
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct shared_cpu *cpu = this_cpu();

    return cpu && cpu->task != (__u64)task ? enter(cpu, task, 0) : 0;
}

/* A task that moves itself changes cgroup without a switch. */
SEC("tp_btf/cgroup_attach_task")
int on_move(void **arguments __attribute__((unused)))
{
    return enter(this_cpu(), bpf_get_current_task_btf(), 0);
}

/* Attached to nothing: it is run on each CPU before a read, and after an account is added or removed. */
SEC("raw_tp")
int flush(void **arguments __attribute__((unused)))
{
    return enter(this_cpu(), bpf_get_current_task_btf(), 1);
}
