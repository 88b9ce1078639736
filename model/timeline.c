#include "model/timeline.h"

#include "base/clock.h"

uint64_t timeline_step(uint64_t duration_ns)
{
    uint64_t step = TIMELINE_FIRST_STEP_NS;

    while (duration_ns && (duration_ns - 1) / step >= TIMELINE_POINTS)
        step *= 2;
    return step;
}

size_t timeline_points(uint64_t step_ns, uint64_t duration_ns)
{
    return step_ns && duration_ns ? MIN((duration_ns - 1) / step_ns + 1, TIMELINE_POINTS) : 0;
}

static double overlap(uint64_t step_ns, size_t point, uint64_t from_ns, uint64_t to_ns)
{
    uint64_t start = MAX(point * step_ns, from_ns), end = MIN((point + 1) * step_ns, to_ns);

    return end > start ? (double)(end - start) : 0;
}

double timeline_seconds(uint64_t step_ns, uint64_t duration_ns, size_t point)
{
    return overlap(step_ns, point, 0, duration_ns) / SECOND;
}

void timeline_add(double *points, uint64_t old_step_ns, uint64_t from_ns, uint64_t to_ns, double amount)
{
    uint64_t step = timeline_step(to_ns);

    for (; old_step_ns && old_step_ns < step; old_step_ns *= 2)
        for (size_t i = 0; i < TIMELINE_POINTS; i++)
            points[i] = i < TIMELINE_POINTS / 2 ? points[2 * i] + points[2 * i + 1] : 0;
    if (from_ns >= to_ns) {
        points[MAX(timeline_points(step, to_ns), 1) - 1] += amount;
        return;
    }
    for (size_t i = 0; i < TIMELINE_POINTS; i++)
        points[i] += amount * overlap(step, i, from_ns, to_ns) / (double)(to_ns - from_ns);
}

double timeline_since(const double *points, uint64_t step_ns, uint64_t duration_ns, uint64_t from_ns)
{
    double sum = 0;

    for (size_t i = 0; i < timeline_points(step_ns, duration_ns); i++)
        sum += points[i] * overlap(step_ns, i, from_ns, duration_ns) / overlap(step_ns, i, 0, duration_ns);
    return sum;
}

void timeline_window(const double *points, uint64_t duration_ns, uint64_t from_ns, double amount, double *window)
{
    uint64_t step_ns = timeline_step(duration_ns), window_step_ns = timeline_step(excess(duration_ns, from_ns));

    /* Backwards, so that the step in which the window begins gets exactly what the later steps leave. */
    for (size_t i = timeline_points(step_ns, duration_ns); i-- > 0 && overlap(step_ns, i, from_ns, duration_ns) > 0;) {
        uint64_t start_ns = excess(i * step_ns, from_ns), end_ns = MIN((i + 1) * step_ns, duration_ns) - from_ns;
        double part = start_ns ? MIN(points[i], amount) : amount;
        amount -= part;
        for (size_t point = 0; point < TIMELINE_POINTS; point++)
            window[point] += part * overlap(window_step_ns, point, start_ns, end_ns) / (double)(end_ns - start_ns);
    }
}

/* Not ceil(3), for which the hook would need libm. A twentieth is allowed for the lag of the kernel's totals. */
static double whole_cpus(double cpus)
{
    return (double)(uint64_t)(cpus + 0.95);
}

/* Throttling is summed over CPUs. On each CPU that the container uses, a step holds its length less the CPU time. */
void timeline_spread_throttling(double *points, const double *running, uint64_t duration_ns, uint64_t longest_stall_ns)
{
    uint64_t step_ns = timeline_step(duration_ns);
    size_t count = timeline_points(step_ns, duration_ns);
    double all_ns = 0, moved_ns = 0, cpus = 0;

    for (size_t i = 0; i < count; i++)
        all_ns += points[i] + running[i];
    for (size_t i = count; i-- > 0;) {
        double length_ns = overlap(step_ns, i, 0, duration_ns);
        double least_cpus = whole_cpus(
            MAX(all_ns / (double)duration_ns, (points[i] + running[i]) / (length_ns + (double)longest_stall_ns)));

        cpus = MAX(MAX(least_cpus, 1), moved_ns > 0 ? cpus : 0);
        points[i] += moved_ns;
        moved_ns = MIN(points[i] - MAX(cpus * length_ns - running[i], 0), cpus * (double)longest_stall_ns);
        moved_ns = i ? MAX(moved_ns, 0) : 0;
        points[i] -= moved_ns;
    }
}

/* Pressure is a mean over CPUs, so a step holds no more than its length. */
void timeline_spread_pressure(double *points, uint64_t duration_ns)
{
    uint64_t step_ns = timeline_step(duration_ns);

    for (size_t i = timeline_points(step_ns, duration_ns); i > 1; i--) {
        double moved_ns = MAX(points[i - 1] - overlap(step_ns, i - 1, 0, duration_ns), 0);

        points[i - 1] -= moved_ns;
        points[i - 2] += moved_ns;
    }
}
