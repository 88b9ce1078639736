/* The BPF program that makes up for context switches at which the kernel did not run on_switch. */
#pragma once

#include "bpf/counting.bpf.h"

static __always_inline __u64 has_advanced_since_arrival(struct shared_readings *here, __u32 i)
{
    __u64 before = here->counters[i].at_arrival, now = read_event(here, i);

    if (now == before || (__s64)now < 0)
        return 0;
    here->counters[i].at_arrival = now;
    return 1;
}

/* A bit for each counter of migrations that has advanced since the last arrival on this CPU. */
static __always_inline __u64 advanced_migrations(struct shared_readings *here)
{
    __u64 count = settings.migration_count, advanced = 0;

    UP_TO (n, count, SHARED_MOST_COUNTERS) {
        __u32 i = settings.migration_counters[n] % SHARED_MOST_COUNTERS;

        if (has_advanced_since_arrival(here, i))
            advanced |= 1ULL << i;
    }
    return advanced;
}

/* Atomic, since an interrupt may read the counters meanwhile. */
static __noinline void add_to_totals(struct shared_readings *here, __u64 mask, __s64 amount)
{
    __u64 count = settings.migration_count;

    UP_TO (n, count, SHARED_MOST_COUNTERS) {
        __u32 i = settings.migration_counters[n] % SHARED_MOST_COUNTERS;

        __sync_fetch_and_add(&here->counters[i].total.value, (mask >> i & 1) * amount);
    }
}

/* Enters the task's cgroup. Its migration, which is counted already, goes to that cgroup and not to the one before. */
static __noinline void enter_with_migration(struct shared_cpu *cpu, struct shared_readings *here,
                                            struct task_struct *task, __u64 advanced)
{
    enum migration migration = record_migrations();
    __u64 own = migration == HAS_MIGRATED ? advanced : 0;
    __u64 unsure = migration == MAY_HAVE_MIGRATED && !is_where_expected(cpu, task) ? advanced : 0;

    add_to_totals(here, own, 1);
    enter(cpu, task, 0);
    add_to_totals(here, own, -1);
    here->failed |= unsure;
}

/*
 * Some kernels miss sched_switch at some switches. From Linux 6.16, this tracepoint fires in the arriving task. It
 * cannot replace sched_switch: such a kernel also misses the arrival of the task whose leaving it will miss.
 */
SEC("tp_btf/sched_exit_tp")
int on_arrival(void **arguments __attribute__((unused)))
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct shared_cpu *cpu = this_cpu();
    struct shared_readings *here = readings_here();

    if (!cpu || !here)
        return 0;

    __u64 advanced = advanced_migrations(here);
    if (cpu->task == (__u64)task) {
        /* A task that is older than the programs needs a record before its first missed switch. */
        if (settings.migration_count && (advanced || (cpu->owner_count && is_older_than_programs(task))))
            record_migrations();
        return 0;
    }
    cpu->has_missed_switch |= cpu->task != 0;
    if (!settings.migration_count)
        return enter(cpu, task, 0);
    enter_with_migration(cpu, here, task, advanced);
    return 0;
}
