#include "report/sum.h"

#include "base/clock.h"
#include "metrics/program.h"

#include <math.h>

struct interval {
    uint64_t start, end;
};
typedef LIST(struct interval) interval_list;

/* Each metric has sums of its own, over just the runs that have all its inputs, so that a ratio's sides match. */
struct metric_sum {
    LIST(double) counts; /* by the sum's event */
    double resources[RESOURCE_COUNT];
    interval_list intervals;
    struct report_event worst;
};

struct sum {
    struct arena *arena;
    struct report report;
    indexes event_runs; /* how many runs had a value for each event */
    size_t resource_runs[RESOURCE_COUNT];
    LIST(struct metric_sum) metrics;
    interval_list intervals;
};

struct sum *sum_new(struct arena *arena)
{
    struct sum *sum = NEW(arena, struct sum, 1);

    sum->arena = arena;
    sum->report = (struct report){.container.id = "", .run_id = "", .started = UINT64_MAX};
    return sum;
}

static const struct report_event *find_name(report_event_list events, const char *name)
{
    each (event, events)
        if (same(event->name, name))
            return event;
    return NULL;
}

static void worsen(struct arena *arena, struct report_event *event, enum status status, const char *reason)
{
    if (status > event->status) {
        event->status = status;
        event->reason = arena_strdup(arena, reason);
    }
}

/* `runs` counts those that had a value. Until one has, the total says why the first had none. */
static void add_value(struct arena *arena, struct report_event *total, size_t *runs, const struct report_event *number)
{
    if (!status_has_value(number->status))
        return;
    if (!(*runs)++) {
        total->status = STATUS_COUNTED;
        total->reason = NULL;
    }
    worsen(arena, total, number->status, number->reason);
    if (number->kind == KIND_PEAK)
        total->count.value = MAX(total->count.value, number->count.value);
    else
        count_add(&total->count, &number->count);
    if (count_has_overflowed(&total->count))
        worsen(arena, total, STATUS_INCOMPLETE, COUNT_OVERFLOW_REASON);
}

static void add_resources(struct sum *sum, const struct report *report)
{
    if (!report->resources.count)
        return;

    bool is_first = !sum->report.resources.count;
    report_add_resources(sum->arena, &sum->report, NULL);
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        struct report_event *total = &sum->report.resources.items[i];
        const struct report_event *resource = &report->resources.items[i];

        if (is_first) {
            total->status = resource->status;
            total->reason = arena_strdup(sum->arena, resource->reason);
        }
        add_value(sum->arena, total, &sum->resource_runs[i], resource);
    }
}

static size_t add_event(struct sum *sum, const struct report_event *event, bool is_first_of_name)
{
    const struct report_event *known = find_name(sum->report.events, event->name);
    size_t index = known ? (size_t)(known - sum->report.events.items) : sum->report.events.count;
    struct arena *arena = sum->arena;

    if (!known) {
        PUSH(arena, &sum->event_runs);
        *PUSH(arena, &sum->report.events) = (struct report_event){arena_strdup(arena, event->name),
                                                                  arena_strdup(arena, event->unit),
                                                                  arena_strdup(arena, event->reason),
                                                                  event->status,
                                                                  .group = -1,
                                                                  .scale = event->scale};
    }
    if (is_first_of_name)
        add_value(arena, &sum->report.events.items[index], &sum->event_runs.items[index], event);
    return index;
}

static struct interval interval_of(const struct report *report)
{
    return (struct interval){report->started, report->started + report->duration_ns};
}

static void add_metric_resources(struct sum *sum, struct metric_sum *own, const struct report *report,
                                 const char *program)
{
    SCOPED_ARENA(scratch);
    indexes read = program_resources(&scratch, program);

    for (enum resource i = 0; i < RESOURCE_COUNT; i++) {
        double value = (double)resource_value(report, i);

        if (resource_types[i].kind == KIND_PEAK)
            own->resources[i] = MAX(own->resources[i], value);
        else
            own->resources[i] += value;
    }
    each (index, read)
        worsen(sum->arena, &own->worst, report_resource(report, *index)->status,
               report_resource(report, *index)->reason);
}

static void add_metric(struct sum *sum, const struct report *report, const struct report_metric *metric,
                       const size_t *positions)
{
    SCOPED_ARENA(scratch);
    struct arena *arena = sum->arena;
    const char *program = program_renumber(&scratch, metric->program, positions, report->events.count);
    size_t index = 0;

    while (index < sum->metrics.count && !(same(sum->report.metrics.items[index].name, metric->name) &&
                                           same(sum->report.metrics.items[index].pmu, metric->pmu)))
        index++;
    if (index == sum->metrics.count) {
        PUSH(arena, &sum->metrics);
        *PUSH(arena, &sum->report.metrics) =
            (struct report_metric){arena_strdup(arena, metric->name),     arena_strdup(arena, metric->pmu),
                                   arena_strdup(arena, metric->unit),     arena_strdup(arena, metric->reason),
                                   MAX(metric->status, STATUS_UNDEFINED), .value = NAN};
    }

    struct report_metric *total = &sum->report.metrics.items[index];
    struct metric_sum *own = &sum->metrics.items[index];
    indexes inputs = program_inputs(&scratch, metric->program);
    if (!program || metric->status > STATUS_UNDEFINED || (total->program && !same(total->program, program)))
        return;
    total->program = total->program ?: arena_strdup(arena, program);
    total->scale = metric->scale;
    total->split |= metric->split;
    /* Its events may be right, and its duration not. */
    if (metric->status == STATUS_INCOMPLETE)
        worsen(arena, &own->worst, metric->status, metric->reason);
    while (own->counts.count < sum->report.events.count)
        PUSH(arena, &own->counts);
    *PUSH(arena, &own->intervals) = interval_of(report);
    add_metric_resources(sum, own, report, program);

    bool *added = NEW(&scratch, bool, own->counts.count);
    each (input, inputs) {
        if (*input >= report->events.count || added[positions[*input]])
            continue;
        const struct report_event *event = &report->events.items[*input];
        added[positions[*input]] = true;
        own->counts.items[positions[*input]] += (double)event->count.value;
        worsen(arena, &own->worst, event->status, event->reason);
    }
}

void sum_add(struct sum *sum, const struct report *report)
{
    SCOPED_ARENA(scratch);
    size_t *positions = NEW(&scratch, size_t, report->events.count);
    struct report *total = &sum->report;

    total->runs++;
    total->sum.duration_ns += report->duration_ns;
    total->sum.failed += report_has_failed(report);
    total->started = MIN(total->started, report->started);
    total->ended = MAX(total->ended, report->ended);
    total->outcome = MAX(total->outcome, MIN(report->outcome, OUTCOME_PARTIAL));
    if (total->outcome == OUTCOME_PARTIAL)
        total->reason = "some of its runs are partial or were skipped";
    *PUSH(sum->arena, &sum->intervals) = interval_of(report);
    each (event, report->events)
        positions[event - report->events.items] =
            add_event(sum, event, find_name(report->events, event->name) == event);
    add_resources(sum, report);
    each (metric, report->metrics)
        add_metric(sum, report, metric, positions);
}

static int compare_starts(const void *a, const void *b)
{
    return ORDER(((const struct interval *)a)->start, ((const struct interval *)b)->start);
}

static uint64_t time_covered(interval_list intervals)
{
    uint64_t covered = 0, reached = 0;

    SORT(intervals, compare_starts);
    each (interval, intervals) {
        covered += excess(interval->end, MAX(interval->start, reached));
        reached = MAX(reached, interval->end);
    }
    return covered;
}

struct report sum_result(struct sum *sum, uint64_t duration_ns)
{
    struct report *total = &sum->report;

    total->duration_ns = duration_ns ?: time_covered(sum->intervals);
    for (size_t i = 0; i < total->events.count; i++)
        if (sum->event_runs.items[i] < total->runs)
            worsen(sum->arena, &total->events.items[i], STATUS_INCOMPLETE, SOME_LACK_IT);
    for (size_t i = 0; i < total->resources.count; i++)
        if (sum->resource_runs[i] < total->runs)
            worsen(sum->arena, &total->resources.items[i], STATUS_INCOMPLETE, SOME_LACK_IT);
    for (size_t i = 0; i < total->metrics.count; i++) {
        struct metric_sum *own = &sum->metrics.items[i];
        struct program_values values = {own->counts.items, own->counts.count,
                                        .seconds = (double)(duration_ns ?: time_covered(own->intervals)) / SECOND};

        if (own->intervals.count < total->runs)
            worsen(sum->arena, &own->worst, STATUS_INCOMPLETE, SOME_LACK_IT);
        memcpy(values.resources, own->resources, sizeof values.resources);
        if (own->intervals.count)
            metric_evaluate(&total->metrics.items[i], &values, &own->worst);
    }
    return *total;
}
