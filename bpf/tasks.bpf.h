/* The kernel structures for BPF programs that follow tasks from cgroup to cgroup. */
#pragma once

#include "bpf/program.bpf.h"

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
    int level;
    struct cgroup *ancestors[1]; /* by level, from Linux 6.1 */
    __u64 ancestor_ids[1];       /* before it */
};
struct css_set {
    struct cgroup *dfl_cgrp;
};
struct ns_common {
    unsigned inum;
};
struct pid_namespace {
    struct ns_common ns;
};
struct upid {
    int nr;
    struct pid_namespace *ns;
};
struct pid {
    unsigned level;
    struct upid numbers[1]; /* by level */
};
typedef struct {
    int counter;
} atomic_t;
struct signal_struct {
    unsigned flags;
    int group_exit_code;
    atomic_t live;
};
struct kernel_siginfo {
    int si_code;
};
struct sched_info {
    unsigned long pcount;
    unsigned long long run_delay, last_arrival;
};
struct rq {
    __u64 clock;
};
struct cfs_rq {
    struct rq *rq;
    __u64 throttled_clock_self_time; /* from Linux 6.6 */
    __u64 throttled_clock_pelt_time; /* from 5.19 */
    __u64 throttled_clock_task_time;
};
struct sched_entity {
    __u64 nr_migrations;
    struct cfs_rq *cfs_rq;
};
struct thread_info {
    __u32 cpu; /* from Linux 5.16 */
};
struct task_struct {
    struct thread_info thread_info;
    unsigned cpu; /* before it */
    struct css_set *cgroups;
    int pid, tgid, exit_code;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct signal_struct *signal;
    struct sched_info sched_info;
    struct sched_entity se;
    __u64 start_time;
    char comm[16];
};
#pragma clang attribute pop

/* The id of the cgroup's ancestor at `level`. The verifier allows no index into a kernel array, hence the helper. */
static __noinline __attribute__((unused)) __u64 ancestor_id(struct cgroup *cgroup, __u64 level)
{
    struct cgroup *ancestor = 0;
    __u64 id = 0;

    if (!bpf_core_field_exists(cgroup->ancestors)) {
        bpf_probe_read_kernel(&id, sizeof id,
                              (char *)cgroup + bpf_core_field_offset(cgroup->ancestor_ids) + level * sizeof id);
        return id;
    }
    bpf_probe_read_kernel(&ancestor, sizeof ancestor,
                          (char *)cgroup + bpf_core_field_offset(cgroup->ancestors) + level * sizeof ancestor);
    return BPF_CORE_READ(ancestor, kn, id);
}
