#include "report/stalls.h"

#include "report/own_part.h"

/* No machine has smaller pages, so the bytes of refaults are never overrated. */
enum { SMALLEST_PAGE = 4096, FEWEST_REFAULTS = 1000 };

static bool has(const struct report *report, enum resource resource)
{
    return status_has_value(report_resource(report, resource)->status);
}

static double value(const struct report *report, enum resource resource)
{
    return (double)resource_value(report, resource);
}

double stalls_base_ns(const struct report *report)
{
    return (double)(report->sum.duration_ns ?: report_whole_duration_ns(report));
}

bool reached_memory_limit(const struct report *report)
{
    const struct limits *limits = &report->limits;

    if (!limits->memory_bytes)
        return false;
    /* Others share an ancestor's limit, and may fill it. */
    if (limits->memory_inherited || !has(report, RESOURCE_MEMORY_PEAK))
        return true;
    return value(report, RESOURCE_MEMORY_PEAK) >= 0.9 * (double)limits->memory_bytes;
}

/* Throttling and waits are summed over CPUs or threads. At least so many of those were running or waiting at once. */
static double least_parallelism(const struct report *report, double waited_ns)
{
    double cpu_ns = value(report, RESOURCE_CPU_USER) + value(report, RESOURCE_CPU_SYSTEM);

    return MAX((cpu_ns + waited_ns) / MAX(stalls_base_ns(report), 1), 1);
}

static double find_throttling(const struct report *report)
{
    double summed_ns = value(report, RESOURCE_CPU_THROTTLED);
    double wall_ns = summed_ns / least_parallelism(report, summed_ns);

    return has(report, RESOURCE_CPU_PRESSURE) ? MIN(wall_ns, value(report, RESOURCE_CPU_PRESSURE)) : wall_ns;
}

static double contention_by_attribution(const struct report *report)
{
    double all_ns = 0, behind_others_ns = 0;

    each (wait, report->attribution.waits) {
        if (wait->behind != BEHIND_SELF)
            all_ns += (double)wait->wait_ns;
        if (wait->behind == BEHIND_CONTAINER || wait->behind == BEHIND_HOST)
            behind_others_ns += (double)wait->wait_ns;
    }
    return behind_others_ns / least_parallelism(report, all_ns);
}

/* Pressure includes throttling, so it proves a neighbour only where that is known, or there is no limit. */
static void find_contention(const struct report *report, struct stalls *stalls)
{
    bool has_attribution = report->attribution.is_wanted && status_has_value(report->attribution.status);
    bool knows_throttling = has(report, RESOURCE_CPU_THROTTLED) || !(report->limits.cpus > 0);
    enum resource pressure = has(report, RESOURCE_CPU_STARVED) ? RESOURCE_CPU_STARVED : RESOURCE_CPU_PRESSURE;

    if (has(report, pressure) && knows_throttling) {
        stalls->ns[STALL_CPU_CONTENTION] = MAX(value(report, pressure) - stalls->ns[STALL_CPU_LIMIT], 0);
        stalls->is_known[STALL_CPU_CONTENTION] = true;
    } else if (has_attribution) {
        stalls->ns[STALL_CPU_CONTENTION] = contention_by_attribution(report);
        stalls->is_known[STALL_CPU_CONTENTION] = true;
    }
}

/* Refaults alone prove nothing: another container may have been made to evict those pages. */
static bool is_thrashing(const struct report *report)
{
    double refaults = value(report, RESOURCE_MEMORY_REFAULTS);
    bool may_be_at_limit = reached_memory_limit(report) || report->sum.duration_ns;

    if (refaults < FEWEST_REFAULTS || !may_be_at_limit)
        return false;
    return refaults * SMALLEST_PAGE >= value(report, RESOURCE_IO_READ) / 4;
}

/* Reading back evicted files shows mostly as I/O pressure, and partly as both kinds. */
static void find_memory_and_io(const struct report *report, struct stalls *stalls)
{
    double memory_ns = value(report, RESOURCE_MEMORY_PRESSURE), io_ns = value(report, RESOURCE_IO_PRESSURE);

    stalls->is_thrashing = is_thrashing(report);
    stalls->ns[STALL_MEMORY] = stalls->is_thrashing ? MAX(memory_ns, io_ns) : memory_ns;
    stalls->ns[STALL_IO] = MAX(io_ns - stalls->ns[STALL_MEMORY], 0);
    stalls->is_known[STALL_MEMORY] = has(report, RESOURCE_MEMORY_PRESSURE);
    stalls->is_known[STALL_IO] = has(report, RESOURCE_IO_PRESSURE);
}

struct stalls stalls_of(const struct report *report)
{
    struct stalls stalls = {0};

    stalls.ns[STALL_CPU_LIMIT] = find_throttling(report);
    stalls.is_known[STALL_CPU_LIMIT] = has(report, RESOURCE_CPU_THROTTLED);
    find_contention(report, &stalls);
    find_memory_and_io(report, &stalls);
    for (size_t i = 0; i < STALL_COUNT; i++)
        stalls.ns[i] = MIN(stalls.ns[i], stalls_base_ns(report));
    return stalls;
}
