/*
 * Tells whether a task has migrated, for a context switch that the kernel did not announce.
 *
 * The kernel counts a migration when the task arrives: after sched_switch, but before sched_exit_tp. At a missed switch
 * the event has therefore advanced already, and that may also be for a task whose arrival was missed too. Only the
 * arriving task's own number of migrations tells the two apart, so that number is kept from its previous arrival.
 */
#pragma once

#include "bpf/tasks.bpf.h"

/* A task gets its entry when it first arrives with a migration behind it. */
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, __u64);
} migrations SEC(".maps");

/* When the programs were attached, on CLOCK_MONOTONIC. The first flush sets it. */
volatile __u64 attached_ns = ~0ULL;

static __always_inline int is_older_than_programs(struct task_struct *task)
{
    return task->start_time < attached_ns;
}

enum migration { HAS_STAYED, HAS_MIGRATED, MAY_HAVE_MIGRATED };

/* Records the current task's migrations, and compares them with the record before. */
static __noinline enum migration record_migrations(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 now = task->se.nr_migrations;

    if (!now)
        return HAS_STAYED;

    __u64 *recorded = bpf_task_storage_get(&migrations, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!recorded)
        return MAY_HAVE_MIGRATED;

    __u64 before = *recorded;
    *recorded = now;
    if (!before && is_older_than_programs(task))
        return MAY_HAVE_MIGRATED;
    return now == before ? HAS_STAYED : HAS_MIGRATED;
}
