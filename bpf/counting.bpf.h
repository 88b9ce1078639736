/*
 * BPF programs that credit a CPU's counters to the containers that ran there, whenever the CPU changes cgroup. A
 * cgroup's "owners" are the counted containers among the cgroup and its ancestors. shared_layout.h explains the
 * structs.
 */
#pragma once

#include "bpf/event_memory.bpf.h"
#include "bpf/history_layout.h"
#include "bpf/migrations.bpf.h"
#include "bpf/tasks.bpf.h"

/* Set by the loader, as are the maps' sizes. */
const volatile struct shared_settings settings = {.counters = 1};
/* Until some counted cgroup has been reused by other processes, a switch need not check for reuse. */
volatile __u64 any_was_reused;
/* Goes up whenever a cgroup's owners may have changed. */
volatile __u64 generation = 1;
/* The kernel's address of the map `counters`. The first flush sets it. */
volatile __u64 counters_address;

MAP(counters, PERF_EVENT_ARRAY, __u32, __u32, 0, BPF_F_PRESERVE_ELEMS);
MAP(accounts, PERCPU_HASH, __u64, struct shared_counts, 0, 0);
HASH(runs, __u64, struct shared_run);
/* These values are large, so they are allocated only for the runs that exist. `histories` has the timeline's samples.
 */
MAP(histories, HASH, __u64, struct shared_samples, 0, BPF_F_NO_PREALLOC);
MAP(recorders, HASH, __u64, struct shared_recorder, 0, BPF_F_NO_PREALLOC);

PER_CPU(cpus, struct shared_cpu, 1);
PER_CPU(readings, struct shared_readings, 1);

ARRAY(info, struct shared_info, 1);
ARRAY(details, struct shared_details, 1);

/*
 * Most of a helper's cost is the kernel's clock. So only counters that can be multiplexed, and the reference counter,
 * are read with their times. Leaves the advance since the last read in `step`, and returns whether the read has failed.
 */
static __always_inline int read_timed(__u32 index, struct shared_sum *total, struct shared_sum *step)
{
    struct bpf_perf_event_value now;

    /* A counter whose clock stands still was stopped when its CPU went offline. */
    if (bpf_perf_event_read_value(&counters, index, &now, sizeof now) || now.enabled == total->enabled_ns) {
        *step = (struct shared_sum){0};
        return 1;
    }
    step->value = now.counter - total->value;
    step->enabled_ns = now.enabled - total->enabled_ns;
    step->waiting_ns = now.enabled - now.running - total->waiting_ns;
    *total = (struct shared_sum){now.counter, now.enabled, now.enabled - now.running};
    return 0;
}

/* Any other counter has counted all the time. Returns NO_COUNT, or another negative number, on failure. */
static __always_inline __u64 read_event(struct shared_readings *here, __u32 i)
{
    if (READS_EVENT_MEMORY)
        return event_count(&here->counters[i].event, &counters_address, settings.counters, i);
    if (here->failed & settings.reference)
        return NO_COUNT;
    return bpf_perf_event_read(&counters, bpf_get_smp_processor_id() * settings.counters + i);
}

static __always_inline void add_step(struct shared_sum *sum, const struct shared_sum *step)
{
    sum->value += step->value;
    sum->enabled_ns += step->enabled_ns;
    sum->waiting_ns += step->waiting_ns;
}

/* Adds each counter's advance since the last read to `sums`. */
static __noinline void read_counters(const struct shared_cpu *cpu, struct shared_readings *here,
                                     struct shared_sum *sums)
{
    __u64 count = settings.counters, now_ns = bpf_ktime_get_ns(), step_ns = now_ns - here->read_ns;

    here->failed = 0;
    here->read_ns = now_ns;
    UP_TO (i, count, SHARED_MOST_COUNTERS) {
        struct shared_sum *total = &here->counters[i].total, step;
        __u64 kind = settings.kinds[i], value;

        if (kind == COUNTER_TIMED) {
            here->failed |= (__u64)read_timed(bpf_get_smp_processor_id() * count + i, total, &step) << i;
            add_step(&sums[i], &step);
            continue;
        }
        sums[i].enabled_ns += step_ns;
        if (kind == COUNTER_CLOCK) {
            sums[i].value += step_ns;
            continue;
        }
        value = kind == COUNTER_SWITCHES ? cpu->switches : read_event(here, i);
        if ((__s64)value < 0) {
            here->failed |= 1ULL << i;
            continue;
        }
        sums[i].value += value - total->value;
        total->value = value;
    }
}

static __always_inline void note_credit(struct shared_counts *account, const struct shared_readings *here,
                                        __u64 failed_before)
{
    account->last_seen_ns = here->read_ns;
    account->failed |= (failed_before | here->failed) & ~here->foreign;
}

static __noinline void add_steps(struct shared_counts *account, const struct shared_readings *here)
{
    __u64 count = settings.counters;

    UP_TO (i, count, SHARED_MOST_COUNTERS)
        add_step(&account->sums[i], &here->steps[i]);
}

/* For nested containers, and for one that has just been removed. */
static __noinline void credit_each_owner(const struct shared_cpu *cpu, struct shared_readings *here)
{
    __u64 count = settings.counters, failed = here->failed;

    UP_TO (i, count, SHARED_MOST_COUNTERS)
        here->steps[i] = (struct shared_sum){0};
    read_counters(cpu, here, here->steps);
    UP_TO (owner, cpu->owner_count, SHARED_MOST_OWNERS) {
        struct shared_counts *account = bpf_map_lookup_elem(&accounts, &here->owners[owner]);

        if (!account)
            continue;
        note_credit(account, here, failed);
        add_steps(account, here);
    }
}

static __always_inline void credit_owners(const struct shared_cpu *cpu, struct shared_readings *here)
{
    struct shared_counts *account = cpu->owner_count == 1 ? bpf_map_lookup_elem(&accounts, &here->owners[0]) : 0;
    __u64 failed = here->failed;

    if (!account) {
        credit_each_owner(cpu, here);
        return;
    }
    read_counters(cpu, here, account->sums);
    note_credit(account, here, failed);
}

/*
 * Returns 0 if `pid` has entered the cgroup after its run ended, and records that reuse; else 1. A run's first process
 * may leave its cgroup empty and come back, but any other process that enters an emptied cgroup is not the run's.
 */
static __noinline int belongs_to_run(__u64 id, __u32 pid)
{
    struct shared_run *run = bpf_map_lookup_elem(&runs, &id);

    if (!run)
        return 1;
    if (!run->first_pid)
        run->first_pid = pid;
    if (run->occupancy != SHARED_REUSED)
        return 1;
    if (run->first_pid != pid)
        return 0;
    run->occupancy = SHARED_OCCUPIED;
    return 1;
}

/* A search for owners. It is in a map: on the stack, the verifier would follow every value of `count`. */
struct search {
    __u32 pid, count;
    __u32 depends_on_task; /* the cgroup was reused, so the result must not be cached */
    __u64 owners[SHARED_MOST_OWNERS];
};

/* The program `flush` may interrupt the search of on_move, so each purpose has its own entry. */
enum { SEARCH_TO_ENTER, SEARCH_TO_MARK, SEARCH_COUNT };
PER_CPU(searches, struct search, SEARCH_COUNT);

/* Global, so that the verifier checks this function once, and not for each level. */
__noinline int add_owner(__u32 purpose, __u64 id)
{
    struct search *search = bpf_map_lookup_elem(&searches, &purpose);
    struct shared_counts *account = bpf_map_lookup_elem(&accounts, &id);

    if (!search || !account)
        return 0;

    int is_first_time_here = !account->last_seen_ns;
    if ((is_first_time_here || any_was_reused) && !belongs_to_run(id, search->pid)) {
        search->depends_on_task = 1;
        return 0;
    }

    __u32 count = search->count;
    if (count < SHARED_MOST_OWNERS) {
        search->owners[count] = id;
        search->count = count + 1;
    } else {
        account->failed = ~0ULL;
    }
    return 0;
}

static __noinline struct search *find_owners(__u32 purpose, struct cgroup *cgroup, __u32 pid)
{
    struct search *search = bpf_map_lookup_elem(&searches, &purpose);
    __u32 deepest = settings.deepest;

    if (!search)
        return 0;
    search->pid = pid;
    search->depends_on_task = 0;
    search->count = 0;
    /* A container may nest cgroups to any depth, so for a deeper one, visit only levels 1 to `deepest`. */
    if ((__u32)cgroup->level > deepest) {
        UP_TO (up, deepest, SHARED_DEEPEST)
            add_owner(purpose, ancestor_id(cgroup, deepest - up));
        return search;
    }
    UP_TO (step, deepest, SHARED_DEEPEST) {
        if (!cgroup->self.parent)
            break;
        add_owner(purpose, cgroup->kn->id);
        cgroup = cgroup->self.parent->cgroup;
    }
    return search;
}

static __always_inline struct known_cgroup *known_slot(struct shared_readings *here, __u64 id)
{
    return &here->known[id * 0x9e3779b97f4a7c15ULL >> (64 - KNOWN_CGROUP_BITS)];
}

static __noinline void search_owners(struct shared_cpu *cpu, struct shared_readings *here, struct task_struct *task,
                                     struct cgroup *cgroup)
{
    __u64 now = generation;
    struct search *search = find_owners(SEARCH_TO_ENTER, cgroup, task->tgid);

    if (!search)
        return;
    cpu->owner_count = search->count;
    __builtin_memcpy(here->owners, search->owners, sizeof here->owners);
    if (search->count <= 1 && !search->depends_on_task)
        *known_slot(here, cpu->cgroup) = (struct known_cgroup){cpu->cgroup, now, search->count ? search->owners[0] : 0};
}

static __always_inline struct shared_cpu *this_cpu(void)
{
    return bpf_map_lookup_elem(&cpus, &(__u32){0});
}

static __always_inline struct shared_readings *readings_here(void)
{
    return bpf_map_lookup_elem(&readings, &(__u32){0});
}

/*
 * What ran is taken from the CPU's own record, not from the task that leaves: that task may have been moved to another
 * cgroup meanwhile, which would then be credited with time that it never had.
 */
static __always_inline void change_cgroup(struct shared_cpu *cpu, struct shared_readings *here,
                                          struct task_struct *task, struct cgroup *cgroup, __u64 id)
{
    const struct known_cgroup *known = known_slot(here, id);
    int was_counted = *(volatile __u32 *)&cpu->owner_count != 0;

    if (was_counted)
        credit_owners(cpu, here);
    *(volatile __u64 *)&cpu->cgroup = id;
    if (__builtin_expect(known->id == id && known->generation == generation, 1)) {
        cpu->owner_count = known->owner != 0;
        here->owners[0] = known->owner;
    } else {
        search_owners(cpu, here, task, cgroup);
    }
    if (!was_counted && cpu->owner_count)
        read_counters(cpu, here, here->steps);
}

/* `busy` keeps out the programs that run in interrupts. */
static __always_inline int enter_inline(struct shared_cpu *cpu, struct task_struct *task, int even_if_same)
{
    struct cgroup *cgroup = task->cgroups->dfl_cgrp;
    __u64 id = cgroup->kn->id;

    if (!cpu || cpu->busy)
        return 0;
    cpu->task = (__u64)task;

    struct shared_readings *here = cpu->cgroup != id || even_if_same ? readings_here() : 0;
    if (!here)
        return 0;
    *(volatile __u16 *)&cpu->busy = 1;
    __asm__ volatile("" ::: "memory");
    change_cgroup(cpu, here, task, cgroup, id);
    __asm__ volatile("" ::: "memory");
    *(volatile __u16 *)&cpu->busy = 0;
    return 0;
}

/* For all but on_switch, where the call would be a tenth of the cost. */
static __noinline int enter(struct shared_cpu *cpu, struct task_struct *task, int even_if_same)
{
    return enter_inline(cpu, task, even_if_same);
}

static __always_inline int is_where_expected(struct shared_cpu *cpu, struct task_struct *task)
{
    return cpu->cgroup == task->cgroups->dfl_cgrp->kn->id;
}

/* If the task has entered its cgroup unseen, at an unknown time, marks the counts of both cgroups incomplete. */
static __always_inline void enter_if_unseen(struct shared_cpu *cpu, struct task_struct *task)
{
    int may_be_unseen = cpu->task != (__u64)task || !settings.sees_moves;
    struct shared_readings *here = may_be_unseen && !is_where_expected(cpu, task) ? readings_here() : 0;

    if (!here)
        return;
    here->failed = ~0ULL;
    enter(cpu, task, 0);
    here->failed = ~0ULL;
}

/* The arguments are: preempted, the task that leaves, the task that comes. */
SEC("tp_btf/sched_switch")
int on_switch(void **arguments)
{
    struct task_struct *leaving = arguments[1], *coming = arguments[2];
    struct shared_cpu *cpu = this_cpu();

    if (!cpu)
        return 0;
    enter_if_unseen(cpu, leaving);
    cpu->switches++;
    return enter_inline(cpu, coming, 0);
}

/* Global, to be verified once. */
__noinline int has_sample_between(__u64 cgroup_id, __u64 after_ns, __u64 now_ns)
{
    struct shared_samples *header = bpf_map_lookup_elem(&histories, &cgroup_id);
    struct shared_recorder *recorder = bpf_map_lookup_elem(&recorders, &cgroup_id);

    return (header && after_ns < header->due_ns && header->due_ns <= now_ns) ||
           (recorder && after_ns < recorder->due_ns && recorder->due_ns <= now_ns);
}

static __always_inline int is_sample_due(const struct shared_cpu *cpu, const struct shared_readings *here)
{
    __u64 now_ns = bpf_ktime_get_ns();

    UP_TO (owner, cpu->owner_count, SHARED_MOST_OWNERS)
        if (has_sample_between(here->owners[owner], here->read_ns, now_ns))
            return 1;
    return 0;
}

/* A task may keep its CPU for seconds, so a timer tick credits its counts before a sample is taken. */
SEC("tp_btf/hrtimer_expire_exit")
int on_tick(void **arguments __attribute__((unused)))
{
    struct shared_cpu *cpu = this_cpu();
    struct shared_readings *here = readings_here();

    if (!cpu || !here || !cpu->owner_count || cpu->busy || !is_sample_due(cpu, here))
        return 0;
    *(volatile __u16 *)&cpu->busy = 1;
    credit_owners(cpu, here);
    *(volatile __u16 *)&cpu->busy = 0;
    return 0;
}

static __always_inline void mark_incomplete(struct cgroup *cgroup, __u32 pid)
{
    struct search *found = find_owners(SEARCH_TO_MARK, cgroup, pid);

    UP_TO (owner, found ? found->count : 0, SHARED_MOST_OWNERS) {
        struct shared_counts *account = bpf_map_lookup_elem(&accounts, &found->owners[owner]);

        if (account)
            account->failed = ~0ULL;
    }
}

/* The arguments are: the new cgroup, its path, and the task. A task that moves itself does so without a switch. */
SEC("tp_btf/cgroup_attach_task")
int on_move(void **arguments)
{
    struct task_struct *moved = arguments[2], *mover = bpf_get_current_task_btf();
    struct shared_cpu *cpu = this_cpu();

    /* The moved task may be running on another CPU, and be moved again before that CPU notices. */
    if (!settings.sees_moves && moved->tgid != mover->tgid)
        mark_incomplete(arguments[0], moved->tgid);
    return enter(cpu, mover, 0);
}

/*
 * A task that another task moves may run on without a switch, as on an isolated CPU. The kernel then interrupts that
 * CPU for perf's own cgroup events. So check the cgroup after each cross-CPU function call (IPI), at whichever of these
 * tracepoints the loader has chosen.
 */
static __always_inline int after_call(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct shared_cpu *cpu = this_cpu();

    return cpu && cpu->task == (__u64)task ? enter(cpu, task, 0) : 0;
}

#define AFTER_CALL(name, tracepoint)                                                                                   \
    SEC("tp_btf/" tracepoint) int name(void **arguments __attribute__((unused)))                                       \
    {                                                                                                                  \
        return after_call();                                                                                           \
    }

AFTER_CALL(on_call, "csd_function_exit")
AFTER_CALL(on_x86_call, "call_function_exit")
AFTER_CALL(on_x86_one_call, "call_function_single_exit")
AFTER_CALL(on_arm_ipi, "ipi_exit")

/* The arguments are: the cgroup, its path, and whether it now has processes, in it or below. */
SEC("tp_btf/cgroup_notify_populated")
int on_populated(void **arguments)
{
    struct cgroup *cgroup = arguments[0];
    int is_populated = (int)(long)arguments[2];
    struct shared_run *run = bpf_map_lookup_elem(&runs, &(__u64){cgroup->kn->id});

    if (run && !is_populated && run->occupancy == SHARED_OCCUPIED)
        run->occupancy = SHARED_EMPTIED;
    if (run && is_populated && run->occupancy == SHARED_EMPTIED) {
        run->occupancy = SHARED_REUSED;
        any_was_reused = 1;
        __sync_fetch_and_add(&generation, 1);
    }
    return 0;
}

/* Not attached: user space runs it on the CPUs concerned before a read, and after adding or removing a container. */
SEC("raw_tp")
int flush(void **arguments __attribute__((unused)))
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct shared_cpu *cpu = this_cpu();

    if (!counters_address)
        attached_ns = bpf_ktime_get_ns();
    counters_address = (__u64)&counters;
    __sync_fetch_and_add(&generation, 1);
    if (!cpu || cpu->busy)
        return RUN_AGAIN;
    enter_if_unseen(cpu, task);
    if (settings.migration_count)
        record_migrations();
    return enter(cpu, task, 1);
}
