#include "model/history.h"

#include <string.h>

uint64_t reading_get(const struct history_reading *reading, unsigned column)
{
    const uint64_t others[] = {reading->oom_kills,
                               reading->pids_refused,
                               reading->suspended * HISTORY_SUSPEND_UNIT_NS,
                               (uint64_t)reading->levels.memory * HISTORY_MEMORY_UNIT,
                               (uint64_t)reading->levels.anon * HISTORY_MEMORY_UNIT,
                               (uint64_t)reading->levels.memory_limit * HISTORY_MEMORY_UNIT,
                               reading->levels.millicpus_limit};

    return column < HISTORY_TOTALS ? reading->totals[column] : others[column - HISTORY_TOTALS];
}

void reading_set(struct history_reading *reading, unsigned column, uint64_t value)
{
    const struct {
        __u32 *member;
        uint64_t unit;
    } others[] = {{&reading->oom_kills, 1},
                  {&reading->pids_refused, 1},
                  {&reading->suspended, HISTORY_SUSPEND_UNIT_NS},
                  {&reading->levels.memory, HISTORY_MEMORY_UNIT},
                  {&reading->levels.anon, HISTORY_MEMORY_UNIT},
                  {&reading->levels.memory_limit, HISTORY_MEMORY_UNIT},
                  {&reading->levels.millicpus_limit, 1}};

    if (column < HISTORY_TOTALS)
        reading->totals[column] = value;
    else
        *others[column - HISTORY_TOTALS].member = (__u32)MIN(value / others[column - HISTORY_TOTALS].unit, UINT32_MAX);
}

unsigned resource_column(enum resource resource)
{
    static const unsigned columns[RESOURCE_COUNT] = {
        [RESOURCE_CPU_USER] = HISTORY_CPU_USER,        [RESOURCE_CPU_SYSTEM] = HISTORY_CPU_SYSTEM,
        [RESOURCE_CPU_THROTTLED] = HISTORY_THROTTLED,  [RESOURCE_CPU_PRESSURE] = HISTORY_CPU_PRESSURE,
        [RESOURCE_CPU_STARVED] = HISTORY_STARVED,      [RESOURCE_MEMORY_PRESSURE] = HISTORY_MEMORY_PRESSURE,
        [RESOURCE_IO_PRESSURE] = HISTORY_IO_PRESSURE,  [RESOURCE_MEMORY_PEAK] = COLUMN_MEMORY,
        [RESOURCE_MEMORY_REFAULTS] = HISTORY_REFAULTS, [RESOURCE_OOM_KILLS] = COLUMN_OOM_KILLS,
        [RESOURCE_IO_READ] = HISTORY_IO_READ,          [RESOURCE_IO_WRITTEN] = HISTORY_IO_WRITTEN,
        [RESOURCE_PIDS_PEAK] = HISTORY_COLUMNS,        [RESOURCE_MEMORY_ANON_PEAK] = COLUMN_ANON,
        [RESOURCE_PIDS_REFUSED] = COLUMN_PIDS_REFUSED,
    };

    return resource < RESOURCE_COUNT ? columns[resource] : HISTORY_COLUMNS;
}

uint64_t history_time(const struct history *history, const struct history_reading *reading)
{
    return history->started + reading->offset_ns + reading_get(reading, COLUMN_SUSPENDED);
}

bool readings_are_equal(const struct history_reading *a, const struct history_reading *b)
{
    return memcmp(a->totals, b->totals, sizeof a->totals) == 0 && a->oom_kills == b->oom_kills &&
           a->pids_refused == b->pids_refused && a->suspended == b->suspended;
}

static int earliest_first(const void *a, const void *b)
{
    return ORDER(((const struct history_reading *)a)->offset_ns, ((const struct history_reading *)b)->offset_ns);
}

/* Whether the step that ends at `next` continues a step in which nothing changed. */
static bool prolongs_idle_step(reading_list readings, const struct history_reading *next)
{
    const struct history_reading *last = &readings.items[readings.count - 1];

    return readings.count > 1 && readings_are_equal(last - 1, next) &&
           memcmp(&last->levels, &next->levels, sizeof next->levels) == 0;
}

static void append(reading_list *readings, struct history_reading next, const struct history_reading *latest)
{
    const struct history_reading *last = &readings->items[readings->count - 1];

    for (unsigned column = 0; column < COLUMN_MEMORY; column++)
        reading_set(&next, column,
                    MAX(MIN(reading_get(&next, column), reading_get(latest, column)), reading_get(last, column)));
    readings->count -= prolongs_idle_step(*readings, &next);
    readings->items[readings->count++] = next;
}

reading_list readings_arrange(struct arena *arena, reading_list found, const struct history_reading *latest)
{
    reading_list readings = {NEW(arena, struct history_reading, found.count + 2), 1};

    SORT(found, earliest_first);
    each (reading, found) {
        bool has_twin = reading + 1 < found.items + found.count && reading[1].offset_ns == reading->offset_ns;

        /* Each ring has its own copy, with the peaks of its own step. The shortest step has the lowest peaks. */
        if (has_twin && reading->levels.memory < reading[1].levels.memory)
            reading[1].levels = reading->levels;
        if (!has_twin && reading->offset_ns && reading->offset_ns < latest->offset_ns)
            append(&readings, *reading, latest);
    }
    append(&readings, *latest, latest);
    return readings;
}
