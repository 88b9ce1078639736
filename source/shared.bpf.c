/* Credits each CPU's counters to the containers that ran on it, whenever the CPU changes cgroup. */
#include "source/shared_layout.h"
#include "source/tasks.bpf.h"

/* Set by the loader, as are the maps' sizes. */
const volatile struct shared_settings settings = {.counters = 1};
/* Until a counted cgroup has had a new tenant, a switch need not ask whether this one has. */
volatile __u64 any_was_reused;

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
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(key_size, sizeof(__u64));
    __uint(value_size, sizeof(struct shared_run));
} runs SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(key_size, sizeof(struct shared_key));
    __uint(value_size, sizeof(struct shared_first));
} firsts SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 2); /* the CPU's record, and one to work in */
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

/* A run's first process may leave its cgroup empty and come back. Any other that comes is a new tenant's. */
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

static __always_inline void add_owner(struct shared_cpu *cpu, __u64 id, __u32 pid)
{
    volatile __u64 *owner_count = &cpu->owner_count;
    struct shared_account *account = bpf_map_lookup_elem(&accounts, &id);

    if (!account)
        return;

    int is_first_time_here = !account->last_seen_ns;
    if ((is_first_time_here || any_was_reused) && !belongs_to_run(id, pid))
        return;

    __u64 count = *owner_count;
    if (count < SHARED_MOST_OWNERS) {
        cpu->owners[count] = id;
        *owner_count = count + 1;
    } else {
        account->failed = ~0ULL;
    }
}

static __always_inline void find_owners(struct shared_cpu *cpu, struct cgroup *cgroup, __u32 pid)
{
    __u32 deepest = settings.deepest;

    *(volatile __u64 *)&cpu->owner_count = 0;
    /* A container may nest cgroups to any depth, so from far below only the top levels are visited. */
    if ((__u32)cgroup->level > deepest) {
        UP_TO (step, deepest, SHARED_DEEPEST)
            add_owner(cpu, ancestor_id(cgroup, deepest - step), pid);
        return;
    }
    /* The root is never a container, so the idle task costs no look-up. */
    UP_TO (step, deepest, SHARED_DEEPEST) {
        if (!cgroup->self.parent)
            break;
        add_owner(cpu, cgroup->kn->id, pid);
        cgroup = cgroup->self.parent->cgroup;
    }
}

/*
 * What ran is taken from the CPU's own record, not from the task that leaves: that task may have been moved to another
 * cgroup meanwhile, which would then be credited with time that it never had.
 */
static __noinline void change_cgroup(struct shared_cpu *cpu, struct cgroup *cgroup, __u32 pid)
{
    int was_counted = cpu->owner_count != 0;

    *(volatile __u64 *)&cpu->busy = 1;
    if (was_counted)
        credit_owners(cpu);
    cpu->cgroup = cgroup->kn->id;
    find_owners(cpu, cgroup, pid);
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
        change_cgroup(cpu, cgroup, task->tgid);
    return 0;
}

static __always_inline int is_where_expected(struct shared_cpu *cpu, struct task_struct *task)
{
    return cpu->cgroup == task->cgroups->dfl_cgrp->kn->id;
}

/* The task came into its cgroup unseen, so nobody can tell what it did there: both sides are incomplete. */
static __always_inline void enter_late(struct shared_cpu *cpu, struct task_struct *task)
{
    cpu->failed = ~0ULL;
    enter(cpu, task, 0);
    cpu->failed = ~0ULL;
}

/* The arguments are: preempted, the task that leaves, the task that comes. */
SEC("tp_btf/sched_switch")
int on_switch(void **arguments)
{
    struct task_struct *leaving = arguments[1];
    struct shared_cpu *cpu = this_cpu();

    if (!cpu)
        return 0;

    int may_have_come_unseen = cpu->task != (__u64)leaving || !settings.sees_moves;
    if (may_have_come_unseen && !is_where_expected(cpu, leaving))
        enter_late(cpu, leaving);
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

static __always_inline void mark_incomplete(struct cgroup *cgroup, __u32 pid)
{
    struct shared_cpu *found = bpf_map_lookup_elem(&cpus, &(__u32){1});

    if (!found)
        return;
    find_owners(found, cgroup, pid);
    UP_TO (owner, found->owner_count, SHARED_MOST_OWNERS) {
        struct shared_account *account = bpf_map_lookup_elem(&accounts, &found->owners[owner]);

        if (account)
            account->failed = ~0ULL;
    }
}

/* The arguments are: the new cgroup, its path, and the task. One that moves itself changes cgroup without a switch. */
SEC("tp_btf/cgroup_attach_task")
int on_move(void **arguments)
{
    struct task_struct *moved = arguments[2], *mover = bpf_get_current_task_btf();
    struct shared_cpu *cpu = this_cpu();

    /* It may be running elsewhere, and be moved on again before that CPU ever notices. */
    if (!settings.sees_moves && moved->tgid != mover->tgid)
        mark_incomplete(arguments[0], moved->tgid);
    return enter(cpu, mover, 0);
}

/*
 * A task that another moves may go on running with no switch, as on an isolated CPU. The kernel then interrupts that
 * CPU, for the sake of its own cgroup events. So look again after each call from another CPU, at whichever of these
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
    }
    return 0;
}

/* A hook knows a process by its pid in the hook's own namespace, which may be any of those that it is in. */
static __noinline struct shared_first *find_first(struct task_struct *task)
{
    enum { DEEPEST_HOOK = 4 };
    struct pid *pid = task->group_leader->thread_pid;

    UP_TO (level, pid->level + 1, DEEPEST_HOOK) {
        struct upid *number =
            (void *)((char *)pid + bpf_core_field_offset(pid->numbers) + level * bpf_core_type_size(struct upid));
        struct shared_key key = {BPF_CORE_READ(number, ns, ns.inum), (__u64)BPF_CORE_READ(number, nr)};
        struct shared_first *first = bpf_map_lookup_elem(&firsts, &key);

        if (first)
            return first;
    }
    return 0;
}

static long add_cpu_to_setup(__u32 cpu, struct shared_first **context)
{
    struct shared_first *first = *context;
    struct shared_account *account = bpf_map_lookup_percpu_elem(&accounts, &first->tie.cgroup_id, cpu);
    __u32 count = settings.counters;

    UP_TO (i, account ? count : 0, SHARED_MOST_COUNTERS) {
        first->at_exec[i].value += account->sums[i].value;
        first->at_exec[i].enabled_ns += account->sums[i].enabled_ns;
        first->at_exec[i].waiting_ns += account->sums[i].waiting_ns;
    }
    return 0;
}

/* The runtime's other threads have been killed by now, so only this CPU's share is not in the account yet. */
SEC("tp_btf/sched_process_exec")
int on_exec(void **arguments)
{
    struct task_struct *task = arguments[0];
    struct shared_first *first = find_first(task);

    if (!first || first->exec_ns)
        return 0;
    enter(this_cpu(), task, 1);

    __u64 now = bpf_ktime_get_ns();
    bpf_loop(settings.possible_cpus, add_cpu_to_setup, &first, 0);
    *(volatile __u64 *)&first->exec_ns = now;
    return 0;
}

/* As wait(2) would tell it, once the last thread goes. */
SEC("tp_btf/sched_process_exit")
int on_exit(void **arguments)
{
    enum { SIGNAL_GROUP_EXIT = 4 };
    struct task_struct *task = arguments[0];
    struct signal_struct *signal = task->signal;
    struct shared_first *first = signal->live.counter ? 0 : find_first(task);

    if (!first || first->has_exited)
        return 0;
    if (signal->flags & SIGNAL_GROUP_EXIT)
        first->wait_status = signal->group_exit_code;
    else
        first->wait_status = task->group_leader->exit_code;
    *(volatile __u32 *)&first->has_exited = 1;
    return 0;
}

/* Attached to nothing: it is run on each CPU before a read, and after an account is added or removed. */
SEC("raw_tp")
int flush(void **arguments __attribute__((unused)))
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct shared_cpu *cpu = this_cpu();

    if (!cpu || cpu->busy)
        return 0;
    if (!settings.sees_moves && cpu->task == (__u64)task && !is_where_expected(cpu, task))
        enter_late(cpu, task);
    return enter(cpu, task, 1);
}

/* These two are attached to nothing either. The argument has a bit for each counter that is meant. See revival.h. */
SEC("raw_tp")
int find_stopped(__u64 *arguments)
{
    __u32 count = settings.counters, first = bpf_get_smp_processor_id() * count;
    __u64 meant = arguments[0];
    struct bpf_perf_event_value now;

    UP_TO (i, count, SHARED_MOST_COUNTERS)
        if (meant >> i & 1 && bpf_perf_event_read_value(&counters, first + i, &now, sizeof now))
            return 1;
    return 0;
}

SEC("raw_tp")
int start_over(__u64 *arguments)
{
    struct shared_cpu *cpu = this_cpu();
    __u32 count = settings.counters;
    __u64 meant = arguments[0];

    if (!cpu || cpu->busy)
        return 0;
    cpu->failed |= meant;
    UP_TO (i, count, SHARED_MOST_COUNTERS)
        if (meant >> i & 1)
            cpu->counters[i].total = (struct shared_sum){0};
    return 1;
}
