/* BPF programs that follow a container's first process: its first exec, its exit, and signals from outside. */
#pragma once

#include "bpf/counting.bpf.h"

HASH(firsts, struct shared_key, struct shared_first_process);
HASH(signals, struct shared_key, struct shared_signal);

/* The key is a pid in the hook's namespace, which may be any of the task's pid namespaces, so each is tried. */
static __noinline struct shared_first_process *find_first(struct task_struct *task, struct shared_key *key)
{
    enum { DEEPEST_HOOK = 4 };
    struct pid *pid = task->group_leader->thread_pid;

    UP_TO (level, pid->level + 1, DEEPEST_HOOK) {
        struct upid *number =
            (void *)((char *)pid + bpf_core_field_offset(pid->numbers) + level * bpf_core_type_size(struct upid));

        *key = (struct shared_key){BPF_CORE_READ(number, ns, ns.inum), (__u64)BPF_CORE_READ(number, nr)};

        struct shared_first_process *first = bpf_map_lookup_elem(&firsts, key);
        if (first)
            return first;
    }
    return 0;
}

static long add_cpu_to_setup(__u32 cpu, struct shared_first_process **context)
{
    struct shared_first_process *first = *context;
    struct shared_counts *account = bpf_map_lookup_percpu_elem(&accounts, &first->run_id.cgroup_id, cpu);
    __u32 count = settings.counters;

    UP_TO (i, account ? count : 0, SHARED_MOST_COUNTERS) {
        first->at_exec[i].value += account->sums[i].value;
        first->at_exec[i].enabled_ns += account->sums[i].enabled_ns;
        first->at_exec[i].waiting_ns += account->sums[i].waiting_ns;
    }
    return 0;
}

/* The exec has killed the runtime's other threads, so only this CPU's counts remain to be credited. */
SEC("tp_btf/sched_process_exec")
int on_exec(void **arguments)
{
    struct task_struct *task = arguments[0];
    struct shared_first_process *first = find_first(task, &(struct shared_key){0});

    if (!first || first->exec_ns)
        return 0;
    enter(this_cpu(), task, 1);

    __u64 now = bpf_ktime_get_ns();
    bpf_loop(settings.possible_cpus, add_cpu_to_setup, &first, 0);
    *(volatile __u64 *)&first->exec_ns = now;
    return 0;
}

/* Records the wait(2) status when the last thread exits. */
SEC("tp_btf/sched_process_exit")
int on_exit(void **arguments)
{
    enum { SIGNAL_GROUP_EXIT = 4 };
    struct task_struct *task = arguments[0];
    struct signal_struct *signal = task->signal;
    struct shared_first_process *first = signal->live.counter ? 0 : find_first(task, &(struct shared_key){0});

    if (!first || first->has_exited)
        return 0;
    if (signal->flags & SIGNAL_GROUP_EXIT)
        first->wait_status = signal->group_exit_code;
    else
        first->wait_status = task->group_leader->exit_code;
    *(volatile __u32 *)&first->has_exited = 1;
    return 0;
}

/* The arguments are: the signal, its siginfo, and the receiving task. The program runs in the sender. */
SEC("tp_btf/signal_generate")
int on_signal(void **arguments)
{
    enum { NUMBER_OF_SIGKILL = 9, NUMBER_OF_SIGTERM = 15, FROM_KERNEL = 1 };
    struct task_struct *task = arguments[2], *sender = bpf_get_current_task_btf();
    struct kernel_siginfo *details = arguments[1];
    struct shared_signal signal = {.number = (__u32)(long)arguments[0]};
    struct shared_key key;

    if (task->cgroups->dfl_cgrp->kn->id == sender->cgroups->dfl_cgrp->kn->id)
        return 0;
    /* Keeps only signals with an si_code of 0: those of kill(2), and of cgroup.kill, which has no siginfo. */
    if ((long)details == FROM_KERNEL || BPF_CORE_READ(details, si_code))
        return 0;

    struct shared_first_process *first = find_first(task, &key);
    if (!first || first->has_exited)
        return 0;

    int asks_to_end = signal.number == NUMBER_OF_SIGKILL || signal.number == NUMBER_OF_SIGTERM;
    struct shared_signal *earlier = bpf_map_lookup_elem(&signals, &key);
    if (!asks_to_end && earlier && earlier->number == NUMBER_OF_SIGTERM && earlier->run_id.token == first->run_id.token)
        return 0;
    signal.run_id = first->run_id;
    BPF_CORE_READ_STR_INTO(&signal.sender, sender, group_leader, comm);
    bpf_map_update_elem(&signals, &key, &signal, BPF_ANY);
    return 0;
}
