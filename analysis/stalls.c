#include "analysis/stalls.h"

#include "base/clock.h"
#include "model/attribution.h"

/* No machine has smaller pages, so the bytes of refaults are never overrated. */
enum { SMALLEST_PAGE = 4096, FEWEST_REFAULTS = 1000 };

#define PRESSURE_WINDOW (2.0 * SECOND)
#define LEAST_STOLEN_SHARE 0.03
#define LEAST_STOLEN_NS (5.0 * MILLISECOND)
#define MOST_OVERFILL_OF_ONE_THREAD 0.08
#define WAKING_NS (20.0 * MICROSECOND)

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
    return (double)(report->sum.duration_ns ?: report->duration_ns);
}

enum limit_holder reached_memory_limit(const struct report *report)
{
    const struct limits *limits = &report->limits;
    bool is_near = memory_is_near_limit(resource_value(report, RESOURCE_MEMORY_PEAK), limits->memory_bytes);

    if (is_near)
        return limits->memory_inherited ? HOLDER_PARENT : HOLDER_SELF;
    if (limits->inner_memory_bytes)
        return HOLDER_INNER;
    /* Others share an ancestor's limit, and may fill it. */
    if (limits->parent_memory_reached)
        return HOLDER_PARENT;
    return limits->memory_bytes && !limits->memory_inherited && !has(report, RESOURCE_MEMORY_PEAK) ? HOLDER_SELF
                                                                                                   : HOLDER_NONE;
}

/* The kernel does not tell whose limit refused a fork. The container's own did not, if it never had that many tasks. */
enum limit_holder reached_pids_limit(const struct report *report)
{
    const struct limits *limits = &report->limits;
    const struct number *peak = report_resource(report, RESOURCE_PIDS_PEAK);
    bool stayed_below = status_has_value(peak->status) && peak->count.value < limits->pids;

    if (limits->inner_pids && (stayed_below || !limits->pids || !status_has_value(peak->status)))
        return HOLDER_INNER;
    if (!limits->pids || (stayed_below && !limits->pids_inherited))
        return HOLDER_NONE;
    return limits->pids_inherited ? HOLDER_PARENT : HOLDER_SELF;
}

/* A pod with one container has that container's limit too, and the kernel may charge throttling to either cgroup. */
bool is_parents_cpu_limit(const struct report *report)
{
    const struct limits *limits = &report->limits;

    if (report_is_in_kubernetes(report) && !limits->cpus_inherited && limits->parent_cpus == limits->cpus)
        return false;
    return limits_parent_throttles(limits);
}

static double cpu_time(const struct report *report)
{
    return value(report, RESOURCE_CPU_USER) + value(report, RESOURCE_CPU_SYSTEM);
}

static bool is_exact_but_for_setup(const struct report *report, const struct number *number)
{
    return number->status == STATUS_COUNTED ||
           (number->status == STATUS_SCALED && report->excludes_setup && number->setup.error);
}

double stolen_ns(const struct report *report)
{
    const struct number *clock = report_find_count(report, "task-clock");
    const struct number *user = report_resource(report, RESOURCE_CPU_USER);

    if (!clock || clock->status != STATUS_COUNTED || !is_exact_but_for_setup(report, user) ||
        !is_exact_but_for_setup(report, report_resource(report, RESOURCE_CPU_SYSTEM)))
        return 0;

    double ns = number_value(clock) - cpu_time(report);
    return ns >= LEAST_STOLEN_SHARE * number_value(clock) && ns >= LEAST_STOLEN_NS ? ns : 0;
}

static double length_ns(const struct report *report)
{
    return MAX(stalls_base_ns(report), 1);
}

/* For a wait that is summed over CPUs or threads: the least number of them that ran or waited at once. */
static double least_parallelism(const struct report *report, double waited_ns)
{
    return MAX((cpu_time(report) + waited_ns) / length_ns(report), 1);
}

/*
 * Pressure is a mean over the CPUs that the container used in each window. That is its wall-clock time for threads side
 * by side, but a fraction of it for one thread that moves from CPU to CPU. This is the factor that makes up for moves.
 */
static double pressure_factor(const struct report *report)
{
    const struct number *migrations = report_find_count(report, "cpu-migrations");
    double windows = MAX(length_ns(report) / PRESSURE_WINDOW, 1);
    double spread = report->cpu_spread;

    if (migrations)
        spread = MIN(spread, 1 + number_value(migrations) / windows);
    else if (windows > 1)
        return 1;

    double pressure_ns = value(report, RESOURCE_CPU_STARVED) +
                         MAX(value(report, RESOURCE_MEMORY_PRESSURE), value(report, RESOURCE_IO_PRESSURE));
    return MAX(spread / least_parallelism(report, pressure_ns * spread), 1);
}

/* While its own limit holds a container back, it gets that many CPUs, which tells the parallelism. */
static double find_throttling(const struct report *report)
{
    const struct limits *limits = &report->limits;
    double summed_ns = value(report, RESOURCE_CPU_THROTTLED);
    double parallelism = least_parallelism(report, summed_ns);
    bool lacks_cpu_time = report_resource(report, RESOURCE_CPU_USER)->status >
                          MAX(report_resource(report, RESOURCE_CPU_THROTTLED)->status, STATUS_SCALED);

    if (!limits_parent_throttles(limits) && !(limits->inner_cpus > 0) && !limits->have_changed &&
        cpu_time(report) > 0 && !lacks_cpu_time)
        parallelism = MAX(parallelism, limits->cpus * (1 + summed_ns / cpu_time(report)));
    /* An estimate from the parent may have time in which only other containers were held back. */
    if (report_resource(report, RESOURCE_CPU_THROTTLED)->status == STATUS_SCALED && limits_parent_throttles(limits) &&
        has(report, RESOURCE_CPU_PRESSURE))
        return MIN(summed_ns / parallelism, value(report, RESOURCE_CPU_PRESSURE) * pressure_factor(report));
    return summed_ns / parallelism;
}

static double contention_by_attribution(const struct report *report, const struct table *waits)
{
    double all_ns = 0, behind_others_ns = 0;

    each (wait, waits->rows) {
        if (!same(wait->cells[WAIT_BEHIND], BEHIND_SELF))
            all_ns += (double)wait->value;
        if (wait_is_behind_others(wait))
            behind_others_ns += (double)wait->value;
    }
    return behind_others_ns / least_parallelism(report, all_ns);
}

/*
 * The most CPU pressure that throttling can explain. It is not divided by pressure_factor, since a thread that moves
 * between CPUs at other times may stay on one while it is throttled.
 */
static double pressure_of_throttling(const struct report *report, const struct stalls *stalls)
{
    double by_spread_ns = report->cpu_spread > 0 ? value(report, RESOURCE_CPU_THROTTLED) / report->cpu_spread : 0;

    return MAX(stalls->ns[STALL_CPU_LIMIT], by_spread_ns);
}

/* Pressure includes throttling, so it proves a neighbour only where that is known, or there is no limit. */
static void find_contention(const struct report *report, struct stalls *stalls)
{
    const struct table *waits = tables_find(report->tables, waits_table.name);
    /* The incomplete table of a sum or mean may lack whole runs. */
    bool has_attribution = waits && waits->status <= (report->runs ? STATUS_SCALED : STATUS_INCOMPLETE);
    bool knows_throttling = has(report, RESOURCE_CPU_THROTTLED) || !(report->limits.cpus > 0);
    bool lacks_inner_throttling =
        report->limits.inner_cpus > 0 && report_resource(report, RESOURCE_CPU_THROTTLED)->status != STATUS_COUNTED;
    enum resource pressure = has(report, RESOURCE_CPU_STARVED) ? RESOURCE_CPU_STARVED : RESOURCE_CPU_PRESSURE;
    const struct number *switches = report_find_count(report, "context-switches");
    double waited_ns;

    if (has(report, pressure) && knows_throttling && !lacks_inner_throttling)
        waited_ns = (value(report, pressure) - pressure_of_throttling(report, stalls)) * pressure_factor(report);
    else if (has_attribution)
        waited_ns = contention_by_attribution(report, waits);
    else
        return;
    if (has_attribution)
        waited_ns = MIN(waited_ns, contention_by_attribution(report, waits));
    /* Even an idle CPU takes a moment to run a task that wakes. */
    if (switches)
        waited_ns -= number_value(switches) * WAKING_NS / least_parallelism(report, 0);
    stalls->ns[STALL_CPU_CONTENTION] = MAX(waited_ns, 0);
    stalls->is_known[STALL_CPU_CONTENTION] = true;
    stalls->behind_own_threads_ns = MAX(value(report, RESOURCE_CPU_PRESSURE) - value(report, pressure), 0);
}

/* Contention is the roughest estimate, so it is reduced if the parts add up to slightly more than the duration. */
static void fit_contention(const struct report *report, struct stalls *stalls)
{
    const struct number *clock = report_find_count(report, "task-clock");
    double *contention_ns = &stalls->ns[STALL_CPU_CONTENTION];

    if (!clock)
        return;

    double over_ns = number_value(clock) + stalls->ns[STALL_CPU_LIMIT] + *contention_ns - stalls_base_ns(report);
    if (over_ns > 0 && over_ns < MOST_OVERFILL_OF_ONE_THREAD * stalls_base_ns(report))
        *contention_ns = MAX(*contention_ns - over_ns, 0);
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
    double memory_ns = value(report, RESOURCE_MEMORY_PRESSURE) * pressure_factor(report);
    double io_ns = value(report, RESOURCE_IO_PRESSURE) * pressure_factor(report);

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
    if (report->excludes_setup)
        stalls.setup_throttled_ns = (double)report_resource(report, RESOURCE_CPU_THROTTLED)->setup.error;
    find_contention(report, &stalls);
    fit_contention(report, &stalls);
    find_memory_and_io(report, &stalls);
    for (size_t i = 0; i < STALL_COUNT; i++)
        stalls.ns[i] = MIN(stalls.ns[i], stalls_base_ns(report));
    return stalls;
}
