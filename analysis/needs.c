#include "analysis/needs.h"

#include "analysis/stalls.h"

#include <inttypes.h>

#define TOLERATED_DELAY 0.01
#define CPU_MARGIN 1.07
#define MIB (UINT64_C(1) << 20)

/* Files of over this many times the limit are more likely a stream than a set that is read again and again. */
enum { MOST_TIMES_THE_LIMIT = 8, SMALLEST_PAGE = 4096 };

/* The time that throttling would add under `limit`. */
static double delay_ns(demand_histogram histogram, double limit)
{
    double sum = 0;

    each (bucket, histogram)
        if (bucket->cpus > limit)
            sum += (double)bucket->cpu_ns * (1 / limit - 1 / bucket->cpus);
    return sum;
}

double histogram_least_limit(demand_histogram histogram)
{
    double time_ns = 0, too_low = 0, enough = 0;

    /* Below one CPU, the work took less than its periods. */
    each (bucket, histogram) {
        time_ns += (double)bucket->cpu_ns / MAX(bucket->cpus, 1);
        enough = MAX(enough, bucket->cpus);
    }
    for (int round = 0; round < 20; round++) {
        double middle = (too_low + enough) / 2;

        *(delay_ns(histogram, middle) > TOLERATED_DELAY * time_ns ? &too_low : &enough) = middle;
    }
    return enough;
}

/*
 * The CPUs in use while it was not throttled. That is the demand of a container that was throttled all the time, and
 * too little for any other. The throttled time tells no more: a burst of 20 ms may wait out several periods.
 */
static double cpus_by_totals(const struct report *report, const struct stalls *stalls)
{
    double cpu_ns = (double)resource_cpu_ns(report), base_ns = MAX(stalls_base_ns(report), 1);
    double with_throttled_ns = cpu_ns + (double)resource_value(report, RESOURCE_CPU_THROTTLED);

    return MIN(cpu_ns / MAX(base_ns - stalls->ns[STALL_CPU_LIMIT], 1), with_throttled_ns / base_ns);
}

struct cpu_need cpu_need_of(const struct report *report)
{
    const struct demand *demand = &report->demand;
    const struct number *throttled = report_resource(report, RESOURCE_CPU_THROTTLED);
    const struct stalls stalls = stalls_of(report);
    bool was_throttled = stalls.ns[STALL_CPU_LIMIT] > TOLERATED_DELAY * stalls_base_ns(report);
    /* The samples miss a limit inside the container, and before Linux 6.6 one above it. */
    bool is_too_low = demand->throttled_cpus < report->limits.cpus + report->limits.inner_cpus / 2 &&
                      !(report->limits.have_changed && demand->throttled_cpus > 0);
    bool is_estimate = report->limits.parent_cpus > 0 && throttled->status != STATUS_COUNTED && !throttled->setup.error;
    bool misses_throttling = was_throttled && (is_too_low || is_estimate);
    double sampled = demand->histogram.count ? histogram_least_limit(demand->histogram) : demand->throttled_cpus;
    double starved_share = stalls.ns[STALL_CPU_CONTENTION] / MAX(stalls_base_ns(report), 1);

    if (!(sampled > 0) || misses_throttling)
        return (struct cpu_need){MAX(sampled, cpus_by_totals(report, &stalls)), NEED_LOWER_BOUND};
    /* With enough memory, it would have done the same work without those waits. */
    if (stalls.ns[STALL_MEMORY] >= LEAST_STALL_SHARE * stalls_base_ns(report)) {
        double unstalled_ns = MAX(stalls_base_ns(report) - stalls.ns[STALL_MEMORY], stalls_base_ns(report) / 20);

        return (struct cpu_need){MAX(sampled, MIN((double)resource_cpu_ns(report) / unstalled_ns, 1)),
                                 NEED_LOWER_BOUND};
    }
    /* A container that waits behind others gets less than it wants. */
    if (starved_share >= LEAST_STALL_SHARE)
        return (struct cpu_need){sampled, NEED_LOWER_BOUND};
    return (struct cpu_need){sampled, was_throttled ? NEED_INFERRED : NEED_MEASURED};
}

uint64_t distinct_file_bytes(const struct report *report)
{
    if (report->is_window)
        return report->demand.file_bytes;
    if (report_resource(report, RESOURCE_IO_READ)->status > STATUS_SCALED)
        return 0;
    return excess(resource_value(report, RESOURCE_IO_READ) + resource_value(report, RESOURCE_IO_WRITTEN),
                  resource_value(report, RESOURCE_MEMORY_REFAULTS) * SMALLEST_PAGE);
}

/* A container that thrashes needs room for each file that it uses. Otherwise it is known only to need more. */
static struct memory_need need_when_short(const struct report *report, uint64_t anon)
{
    enum limit_holder holder = reached_memory_limit(report);
    uint64_t peak = resource_value(report, RESOURCE_MEMORY_PEAK), with_files = anon + distinct_file_bytes(report);
    uint64_t had = holder == HOLDER_INNER  ? report->limits.inner_memory_bytes
                   : holder == HOLDER_SELF ? report->limits.memory_bytes
                                           : MAX(peak, anon);

    if (resource_value(report, RESOURCE_OOM_KILLS) || !stalls_of(report).is_thrashing)
        return (struct memory_need){MEMORY_RAN_OUT, NEED_LOWER_BOUND, had, anon, .too_little = had};
    if (holder == HOLDER_INNER || with_files <= had || with_files / MOST_TIMES_THE_LIMIT > had)
        return (struct memory_need){MEMORY_THRASHED, NEED_LOWER_BOUND, had, anon, .too_little = had};
    return (struct memory_need){MEMORY_THRASHED, NEED_INFERRED, with_files, anon, .too_little = had};
}

struct memory_need memory_need_of(const struct report *report, bool was_short)
{
    const struct demand *demand = &report->demand;
    uint64_t anon = resource_value(report, RESOURCE_MEMORY_ANON_PEAK),
             peak = resource_value(report, RESOURCE_MEMORY_PEAK);
    bool is_at_limit = reached_memory_limit(report) == HOLDER_SELF;

    if (was_short)
        return need_when_short(report, anon);
    if (!anon && !peak)
        return (struct memory_need){MEMORY_UNKNOWN, NEED_LOWER_BOUND, 0, 0, .too_little = 0};
    /* A report of an earlier release does not tell which page cache was needed. */
    if (!demand->knows_cache || !anon)
        return (struct memory_need){MEMORY_SUFFICED, peak ? NEED_MEASURED : NEED_LOWER_BOUND, MAX(peak, anon), anon,
                                    .too_little = 0};

    uint64_t bytes = peak ? MIN(anon + demand->cache_bytes, MAX(peak, anon)) : anon + demand->cache_bytes;
    bool may_need_more = demand->hides_reuse && (!peak || peak > memory_limit_for(bytes));
    return (struct memory_need){is_at_limit ? MEMORY_SUFFICED_AT_LIMIT : MEMORY_SUFFICED,
                                may_need_more ? NEED_LOWER_BOUND : NEED_MEASURED, bytes, anon, .too_little = 0};
}

double cpus_rounded_up(double cpus)
{
    double steps_in_a_cpu = cpus < 0.2 ? 100 : cpus < 1 ? 20 : cpus < 10 ? 10 : 1;

    return (double)MAX(count_round(cpus * steps_in_a_cpu + 0.499), 1) / steps_in_a_cpu;
}

/* Under a limit below 0.1 CPUs, a single start of a program takes seconds. */
double cpu_limit_for(double needed_cpus, unsigned host_cpus)
{
    double limit = cpus_rounded_up(MAX(needed_cpus * CPU_MARGIN, 0.1));

    return host_cpus ? MIN(limit, host_cpus) : limit;
}

/* To whole MiB, and to at most a sixteenth more. */
uint64_t bytes_rounded_up(uint64_t bytes)
{
    uint64_t step = MIB;

    while (step <= bytes / 32)
        step *= 2;
    return (excess(bytes, 1) / step + 1) * step;
}

uint64_t memory_limit_for(uint64_t needed_bytes)
{
    uint64_t bytes = MIN(needed_bytes, UINT64_MAX / 4);

    return bytes_rounded_up(bytes + bytes / 5 + 4 * MIB);
}

const char *cpus_setting(struct arena *arena, double cpus, bool for_kubernetes)
{
    return for_kubernetes ? arena_printf(arena, "%" PRIu64 "m", count_round(cpus * 1000))
                          : arena_printf(arena, "%g", cpus);
}

const char *memory_setting(struct arena *arena, uint64_t bytes, bool for_kubernetes)
{
    if (bytes % (1024 * MIB) == 0)
        return arena_printf(arena, "%" PRIu64 "%s", bytes / MIB / 1024, for_kubernetes ? "Gi" : "g");
    return arena_printf(arena, "%" PRIu64 "%s", bytes / MIB, for_kubernetes ? "Mi" : "m");
}
