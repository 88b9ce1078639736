#include "source/shared_history.h"

/* 1 + the index of the instance's counter for a software event; 0 if the report has no such event. */
static uint32_t counter_of(const struct event_counts *counts, size_t event)
{
    if (event >= counts->inputs.count || !event_input_is_counted(&counts->inputs.items[event]))
        return 0;

    size_t tally = event_counts_first_tally(counts, event);
    return tally < counts->shared_counters.count ? 1 + (uint32_t)counts->shared_counters.items[tally] : 0;
}

void shared_history_begin(const struct source *source, struct shared_run_id run, uint64_t started_ns,
                          uint64_t suspended_ns, size_t switches_event, size_t migrations_event)
{
    const struct cgroup_view *view = &source->run->cgroups;
    struct shared_recorder entry = {run, started_ns, .suspended_ns = suspended_ns,
                                    .switches_counter = counter_of(source->counts, switches_event),
                                    .migrations_counter = counter_of(source->counts, migrations_event)};

    _Static_assert(sizeof entry.stacked_majors == sizeof view->disks->stacked.majors, "the same drivers");
    memcpy(entry.stacked_majors, view->disks->stacked.majors, sizeof entry.stacked_majors);
    for (enum resource i = 0; i < RESOURCE_COUNT; i++)
        if (resource_column(i) < COLUMN_MEMORY)
            reading_set(&entry.baseline, resource_column(i), view->totals->baseline[i]);
    shared_history_start(source_shared_maps(source), view->controllers, &entry);
}

struct conversion {
    struct chunk_reader chunks;
    /* For each event's column: a bit for each counter that it adds up, and the factor for multiplexing. */
    unsigned counters[HISTORY_EVENTS];
    double scales[HISTORY_EVENTS];
    bool estimates_throttling;
    double throttled_per_starved;
};

static void convert(const struct conversion *conversion, struct history_reading *reading)
{
    __u64 *events = &reading->totals[HISTORY_FIRST_EVENT], counters[HISTORY_EVENTS];

    memcpy(counters, events, sizeof counters);
    for (size_t column = 0; column < HISTORY_EVENTS; column++) {
        events[column] = 0;
        for (size_t counter = 0; counter < HISTORY_EVENTS; counter++)
            events[column] += conversion->counters[column] >> counter & 1 ? counters[counter] : 0;
        if (conversion->scales[column] != 1)
            events[column] = count_round((double)events[column] * conversion->scales[column]);
    }
    if (conversion->estimates_throttling)
        reading->totals[HISTORY_THROTTLED] =
            count_round((double)reading->totals[HISTORY_STARVED] * conversion->throttled_per_starved);
}

static bool load(void *context, unsigned slot, struct history_reading *reading)
{
    struct conversion *conversion = context;

    if (!shared_history_load(&conversion->chunks, slot, reading))
        return false;
    convert(conversion, reading);
    return true;
}

static void map_event(struct conversion *conversion, const struct event_counts *counts, size_t index,
                      struct number *event)
{
    const struct event_input *input = &counts->inputs.items[index];
    size_t first = event_counts_first_tally(counts, index), column = event->history_column - 1 - HISTORY_FIRST_EVENT;
    int tallies = input->copy_of ? counts->inputs.items[input->copy_of - 1].tallies : input->tallies;

    conversion->scales[column] = event->count.raw ? (double)event->count.value / (double)event->count.raw : 1;
    for (size_t tally = first; tally < first + (size_t)tallies; tally++) {
        if (tally < counts->shared_counters.count && counts->shared_counters.items[tally] < HISTORY_EVENTS)
            conversion->counters[column] |= 1U << counts->shared_counters.items[tally];
        else
            event->history_column = 0;
    }
}

/* The programs read only the container's own cgroups, and may not find a total that this kernel stores in a new way. */
static void drop_unrecorded(const struct source *source, const struct shared_recorder *entry, struct report *report)
{
    static const enum shared_totals_part parts[RESOURCE_COUNT] = {[RESOURCE_CPU_USER] = TOTALS_CPU_TIME,
                                                                  [RESOURCE_CPU_SYSTEM] = TOTALS_CPU_TIME,
                                                                  [RESOURCE_CPU_THROTTLED] = TOTALS_THROTTLING,
                                                                  [RESOURCE_CPU_PRESSURE] = TOTALS_PRESSURE,
                                                                  [RESOURCE_CPU_STARVED] = TOTALS_PRESSURE,
                                                                  [RESOURCE_MEMORY_PRESSURE] = TOTALS_PRESSURE,
                                                                  [RESOURCE_IO_PRESSURE] = TOTALS_PRESSURE,
                                                                  [RESOURCE_MEMORY_PEAK] = TOTALS_MEMORY,
                                                                  [RESOURCE_MEMORY_REFAULTS] = TOTALS_REFAULTS,
                                                                  [RESOURCE_OOM_KILLS] = TOTALS_MEMORY,
                                                                  [RESOURCE_IO_READ] = TOTALS_IO,
                                                                  [RESOURCE_IO_WRITTEN] = TOTALS_IO,
                                                                  [RESOURCE_MEMORY_ANON_PEAK] = TOTALS_MEMORY,
                                                                  [RESOURCE_PIDS_REFUSED] = TOTALS_REFUSALS};

    for (enum resource i = 0; i < MIN(report->resources.count, RESOURCE_COUNT); i++)
        if (entry->missing_parts & parts[i] ||
            (resource_is_kill_or_refusal(i) && source->run->cgroups.beyond_own_cgroup >> i & 1))
            report->resources.items[i].history_column = 0;
}

struct shared_history shared_history_open(struct arena *arena, const struct source *source, struct shared_run_id run,
                                          struct report *report)
{
    const struct shared *shared = source_shared_maps(source);
    struct shared_recorder *entry = shared ? shared_history_find(arena, shared, run) : NULL;

    if (!entry)
        return (struct shared_history){0};

    struct conversion *conversion = NEW(arena, struct conversion, 1);
    conversion->chunks.shared = shared;
    conversion->chunks.cgroup_id = run.cgroup_id;
    conversion->estimates_throttling = source->run->cgroups.beyond_own_cgroup >> RESOURCE_CPU_THROTTLED & 1 &&
                                       resource_value(report, RESOURCE_CPU_THROTTLED) >
                                           entry->recorder.last.reading.totals[HISTORY_THROTTLED] / 100 * 101 &&
                                       resource_value(report, RESOURCE_CPU_STARVED);
    conversion->throttled_per_starved = (double)resource_value(report, RESOURCE_CPU_THROTTLED) /
                                        (double)MAX(resource_value(report, RESOURCE_CPU_STARVED), 1);
    for (size_t i = 0; i < source->counts->inputs.count; i++)
        if (report->events.items[i].history_column)
            map_event(conversion, source->counts, i, &report->events.items[i]);
    drop_unrecorded(source, entry, report);
    convert(conversion, &entry->recorder.last.reading);
    return (struct shared_history){
        &entry->recorder, {load, NULL, conversion}, conversion->estimates_throttling, entry->heap_runtimes};
}
