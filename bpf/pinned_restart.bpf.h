/* BPF programs that notice stopped counters, and let pinned_restart.c replace them. */
#pragma once

#include "bpf/counting.bpf.h"

/* Not 0 while the CPU's counters may have stopped, since it went offline or came online. */
PER_CPU(hotplugs, __u64, 1);

static __always_inline void set_hotplug_mark(__u64 value)
{
    __u64 *mark = bpf_map_lookup_elem(&hotplugs, &(__u32){0});

    if (mark)
        *mark = value;
}

/*
 * The first argument is the CPU that goes or comes. Some of the steps run on that CPU itself. Its events have stopped,
 * and are freed once they are replaced.
 */
SEC("tp_btf/cpuhp_exit")
int on_hotplug(void **arguments)
{
    struct shared_readings *here = readings_here();
    __u32 count = settings.counters;

    if (!here || (__u32)(long)arguments[0] != bpf_get_smp_processor_id())
        return 0;
    set_hotplug_mark(1);
    UP_TO (i, count, SHARED_MOST_COUNTERS)
        here->counters[i].event = 0;
    return 0;
}

/* A stopped counter's enabled time stands still. Global, so that the verifier checks this function once. */
__noinline int has_stopped(__u32 index)
{
    struct bpf_perf_event_value earlier, later;

    return bpf_perf_event_read_value(&counters, index, &earlier, sizeof earlier) ||
           bpf_perf_event_read_value(&counters, index, &later, sizeof later) || later.enabled == earlier.enabled;
}

/*
 * User space runs the three programs below on one CPU, with a mask of counters as the argument. This program returns
 * whether any of those counters has stopped, and sets the CPU's hotplug mark to match.
 */
SEC("raw_tp")
int find_stopped(__u64 *arguments)
{
    __u32 count = settings.counters, first = bpf_get_smp_processor_id() * count;
    __u64 mask = arguments[0];

    set_hotplug_mark(1);
    UP_TO (i, count, SHARED_MOST_COUNTERS)
        if (mask >> i & 1 && counter_has_event(settings.kinds[i]) && has_stopped(first + i))
            return 1;
    set_hotplug_mark(0);
    return 0;
}

/* Marks all other counters as those of another kind of core, for a CPU that was offline during loading. */
SEC("raw_tp")
int keep_to(__u64 *arguments)
{
    struct shared_readings *here = readings_here();

    if (here)
        here->foreign = ~arguments[0];
    return 0;
}

/* Resets the totals of counters that are being replaced. Returns 0 if the CPU is busy crediting them. */
SEC("raw_tp")
int start_over(__u64 *arguments)
{
    struct shared_cpu *cpu = this_cpu();
    struct shared_readings *here = readings_here();
    __u32 count = settings.counters;
    __u64 mask = arguments[0];

    if (!cpu || !here || cpu->busy)
        return 0;
    here->failed |= mask;
    UP_TO (i, count, SHARED_MOST_COUNTERS)
        if (mask >> i & 1)
            here->counters[i].total = (struct shared_sum){0};
    return 1;
}
