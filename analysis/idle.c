#include "analysis/idle.h"

#include "analysis/culprit.h"
#include "analysis/findings.h"
#include "analysis/without_setup.h"
#include "base/clock.h"
#include "model/stacks.h"

#include <math.h>

#define LEAST_SHARE 0.6
#define SHORTEST_IDLE_TIME (100 * MILLISECOND)

/* NaN unless the CPU time was measured in full. */
static double cpu_time_ns(const struct report *report)
{
    const struct number *clock = report_find_count(report, "task-clock"),
                        *user = report_resource(report, RESOURCE_CPU_USER);

    if (user->status <= STATUS_SCALED)
        return number_value(user) + number_value(report_resource(report, RESOURCE_CPU_SYSTEM));
    return clock ? number_value(clock) : NAN;
}

const char *idle_shown(struct arena *arena, const struct report *whole)
{
    const struct report report = report_without_setup(arena, whole);
    const struct stalls stalls = stalls_of(&report);
    double duration_ns = (double)report.duration_ns, cpu_ns = cpu_time_ns(&report), idle_ns = duration_ns - cpu_ns;
    bool knows_stalls = true;

    for (enum stall stall = 0; stall < STALL_COUNT; stall++) {
        idle_ns -= stalls.ns[stall];
        knows_stalls &= stalls.is_known[stall] || stall == STALL_CPU_LIMIT;
    }
    if (!(idle_ns >= fmax(LEAST_SHARE * duration_ns, SHORTEST_IDLE_TIME)) || !*report.container.id ||
        report.sum.duration_ns || report.only_cpu || report.outcome > OUTCOME_RUNNING ||
        report.limits.hung_at_memory_limit)
        return NULL;

    const struct culprit culprit = culprit_of_idle_run(arena, report.tables, idle_ns);
    const char *start =
        arena_printf(arena, "Mostly idle%s: it used %s of CPU time in %s.",
                     knows_stalls ? "" : ", or held back by what was not measured",
                     duration_format(arena, count_round(cpu_ns)), duration_format(arena, report.duration_ns));
    if (culprit.phrase)
        return arena_printf(arena, "%s %.0f%% of the idle time is %s.", start, 100 * culprit.share, culprit.phrase);
    return tables_find(report_stack_tables(&report), sleeps_table.name)
               ? start
               : arena_printf(arena, "%s --stacks says what it waits for.", start);
}
