#include "render/history_series.h"

#include "analysis/window.h"
#include "base/clock.h"
#include "model/copy.h"

/* With fewer readings than this, a young run's timeline shows more than its history. */
enum { FEWEST_READINGS = 8, FEWEST_STEPS = 3 };

const enum resource charted_stalls[] = {RESOURCE_CPU_THROTTLED, RESOURCE_CPU_PRESSURE, RESOURCE_MEMORY_PRESSURE,
                                        RESOURCE_IO_PRESSURE, RESOURCE_COUNT};

struct report report_for_charts(struct arena *arena, const struct report *report)
{
    struct report copy = *report;

    if (copy.history.readings.count < FEWEST_READINGS && copy.duration_ns < 2 * MINUTE && !copy.is_window)
        copy.history = (struct history){0};
    copy = report_with_history(arena, &copy);
    if (copy.history.readings.count <= FEWEST_STEPS || (copy.history.is_from_timeline && copy.timeline.readings < 2))
        copy.history = (struct history){0};
    return copy;
}

static double step_amount(const struct history_reading *end, unsigned column)
{
    return (double)excess(reading_get(end, column), reading_get(end - 1, column));
}

double step_rate(const struct history_reading *end, unsigned column)
{
    return step_amount(end, column) * SECOND / (double)MAX(end->offset_ns - end[-1].offset_ns, 1);
}

/* The kernel adds up the CPUs' throttled times; analysis/stalls.c explains the divisor. */
double step_share(const struct history_reading *end, enum resource stall)
{
    double share = step_rate(end, resource_column(stall)) / SECOND;
    double cpus = (step_rate(end, HISTORY_CPU_USER) + step_rate(end, HISTORY_CPU_SYSTEM)) / SECOND;

    if (stall == RESOURCE_CPU_THROTTLED)
        share /= MAX(MAX(cpus + share, 1), cpus > 0 ? end->levels.millicpus_limit / 1000.0 * (1 + share / cpus) : 0);
    return MIN(share, 1);
}

reading_list last_hour(reading_list readings)
{
    uint64_t from_ns = excess(readings.items[readings.count - 1].offset_ns, HOUR);

    while (readings.count > 2 && readings.items[1].offset_ns <= from_ns)
        readings = (reading_list){readings.items + 1, readings.count - 1};
    return readings;
}
