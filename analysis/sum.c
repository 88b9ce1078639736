#include "analysis/sum.h"

#include "analysis/evaluate.h"
#include "analysis/incident_sum.h"
#include "base/clock.h"
#include "base/hash_map.h"
#include "metrics/program.h"
#include "model/ending.h"

#include <math.h>

/* Each metric has sums of its own, over just the runs that have all its inputs, so that a ratio's sides match. */
struct metric_sum {
    LIST(double) counts; /* by the sum's event */
    double *resources;   /* NULL unless it reads any */
    period_list periods;
    size_t reports;
    enum status status; /* the worst of its inputs */
    const char *reason;
};

/* Tens of thousands of sums may exist at once, so the lists have no spare capacity, and strings are shared. */
struct sum {
    struct interner *interner;
    const char *const *only;
    bool adds_peaks;
    /* As in the resulting report. */
    number_list events, resources;
    report_metric_list metrics;
    table_list tables;
    size_t runs, failed_runs;
    uint64_t started, ended, runs_duration_ns;
    enum outcome outcome;
    unsigned causes;
    struct incidents incidents;
    struct cpus_now now;

    size_t reports;             /* that were added; fewer than `runs` if some were sums */
    indexes event_runs;         /* how many of them had a value for each event */
    struct hash_map *positions; /* of the events, by name; or NULL */
    indexes resource_runs;
    LIST(struct metric_sum) metric_sums;
    period_list periods;
    size_t enclosed_runs;
    bool lacks_enclosed_part;
};

/* Gives a list room for so many more items, and no more. They are added with APPEND. */
#define WIDEN(arena, list, more) ((list).items = widen(arena, (list).items, (list).count, more, sizeof *(list).items))
#define APPEND(list) (&(list).items[(list).count++])

static void *widen(struct arena *arena, void *items, size_t count, size_t more, size_t size)
{
    void *wider = more ? arena_alloc(arena, count + more, size) : items;

    return more && count ? memcpy(wider, items, count * size) : wider;
}

struct sum *sum_new_shared(struct interner *interner, const char *const *only)
{
    struct sum *sum = NEW(interner->arena, struct sum, 1);

    *sum = (struct sum){interner, only, .started = UINT64_MAX};
    return sum;
}

struct sum *sum_new(struct arena *arena)
{
    struct interner *interner = NEW(arena, struct interner, 1);

    interner->arena = arena;
    return sum_new_shared(interner, NULL);
}

void sum_set_adds_peaks(struct sum *sum)
{
    sum->adds_peaks = true;
}

static bool is_wanted(const struct sum *sum, const char *name)
{
    for (const char *const *wanted = sum->only; wanted && *wanted; wanted++)
        if (same(*wanted, name))
            return true;
    return !sum->only;
}

/* Gives `*total`, a number or a metric_sum, the status and reason if they are worse than its own. */
#define worsen(interner, total, new_status, new_reason)                                                                \
    ((new_status) > (total)->status                                                                                    \
         ? (void)((total)->status = (new_status), (total)->reason = intern(interner, new_reason))                      \
         : (void)0)

/* A report that is a sum itself stands for all of its runs. */
static size_t runs_in(const struct report *report)
{
    return report_is_sum(report) ? report->runs : 1;
}

static void add_periods(struct arena *arena, period_list *periods, const struct report *report)
{
    each (period, report->sum.periods)
        *PUSH(arena, periods) = *period;
    if (!report->sum.periods.count)
        *PUSH(arena, periods) = (struct period){report->started, report->started + report->duration_ns};
}

/* `runs` counts the reports that had a value. While it is 0, the total keeps the first run's status and reason. */
static void add_value(const struct sum *sum, struct number *total, size_t *runs, const struct number *number)
{
    struct interner *interner = sum->interner;

    if (!status_has_value(number->status))
        return;
    if (!(*runs)++) {
        total->status = STATUS_COUNTED;
        total->reason = NULL;
    }
    if (!number->is_upper_bound)
        worsen(interner, total, number->status, number->reason);
    if (number->kind != KIND_PEAK) {
        count_add(&total->count, &number->count);
    } else if (sum->adds_peaks && *runs > 1) {
        count_add(&total->count, &number->count);
        total->is_upper_bound |= number->is_upper_bound;
        worsen(interner, total, STATUS_SCALED, "the sum of its containers' peaks, which need not have come at once");
    } else if (number->count.value >= total->count.value) {
        total->count.value = number->count.value;
        total->is_upper_bound = number->is_upper_bound;
    }
    if (count_has_overflowed(&total->count))
        worsen(interner, total, STATUS_INCOMPLETE, COUNT_OVERFLOW_REASON);
}

static void add_resource(struct sum *sum, const struct number *resource)
{
    struct interner *interner = sum->interner;
    const struct number_type type = {intern(interner, resource->name), intern(interner, resource->unit), resource->kind,
                                     intern(interner, resource->description)};
    struct number *total = resources_ensure(interner->arena, &sum->resources, &type, NULL);
    size_t index = (size_t)(total - sum->resources.items);

    if (index >= sum->resource_runs.count) {
        *PUSH(interner->arena, &sum->resource_runs) = 0;
        total->status = resource->status;
        total->reason = intern(interner, resource->reason);
    }
    add_value(sum, total, &sum->resource_runs.items[index], resource);
}

/* NULL if the sum lacks it. Only a sum of very many events has them by name. */
static const struct number *find_event(const struct sum *sum, const char *name)
{
    if (!sum->positions)
        return numbers_find(sum->events, name);

    const size_t *position = hash_map_get(sum->positions, name, strlen(name));
    return position ? &sum->events.items[*position] : NULL;
}

static void index_events(struct sum *sum)
{
    enum { FEWEST_TO_INDEX = 64 };
    struct arena *arena = sum->interner->arena;

    if (sum->events.count < FEWEST_TO_INDEX)
        return;
    sum->positions = sum->positions ?: arena_copy(arena, &HASH_MAP(arena), 1, sizeof *sum->positions);
    for (size_t i = sum->positions->count; i < sum->events.count; i++)
        *hash_map_slot(sum->positions, sum->events.items[i].name, strlen(sum->events.items[i].name)) =
            arena_copy(arena, &i, 1, sizeof i);
}

/*
 * Returns the event's index in the sum. `added` marks the run's events so far, since two groups may both have an event.
 */
static size_t add_event(struct sum *sum, const struct number *event, bool *added)
{
    const struct number *known = find_event(sum, event->name);
    size_t index = known ? (size_t)(known - sum->events.items) : sum->events.count;

    if (!known) {
        *APPEND(sum->event_runs) = 0;
        struct number *total = APPEND(sum->events);
        *total = (struct number){.status = event->status, .group = -1, .scale = event->scale};
        total->name = intern(sum->interner, event->name);
        total->unit = intern(sum->interner, event->unit);
        total->reason = intern(sum->interner, event->reason);
        index_events(sum);
    }
    if (!added[index])
        add_value(sum, &sum->events.items[index], &sum->event_runs.items[index], event);
    added[index] = true;
    return index;
}

static void add_metric(struct sum *sum, const struct report *report, const struct report_metric *metric,
                       const size_t *positions)
{
    SCOPED_ARENA(scratch);
    struct arena *arena = sum->interner->arena;
    const char *program = program_renumber(&scratch, metric->program, positions, report->events.count);
    size_t index = metric_index(sum->metrics, metric);

    if (index == sum->metric_sums.count) {
        *APPEND(sum->metric_sums) = (struct metric_sum){0};
        *APPEND(sum->metrics) =
            (struct report_metric){intern(sum->interner, metric->name),   intern(sum->interner, metric->pmu),
                                   intern(sum->interner, metric->unit),   intern(sum->interner, metric->reason),
                                   MAX(metric->status, STATUS_UNDEFINED), .value = NAN};
    }

    struct report_metric *total = &sum->metrics.items[index];
    struct metric_sum *own = &sum->metric_sums.items[index];
    indexes inputs = program_inputs(&scratch, metric->program);
    if (!program || metric->status > STATUS_UNDEFINED || (total->program && !same(total->program, program)))
        return;
    total->program = total->program ?: intern(sum->interner, program);
    total->scale = metric->scale;
    total->split |= metric->split;
    /* Its events may be right, and its duration not. */
    if (metric->status == STATUS_INCOMPLETE)
        worsen(sum->interner, own, metric->status, metric->reason);
    WIDEN(arena, own->counts, sum->events.count - own->counts.count);
    own->counts.count = sum->events.count;
    own->reports++;
    add_periods(arena, &own->periods, report);

    bool *added = NEW(&scratch, bool, own->counts.count);
    indexes resources = program_resources(&scratch, program);
    each (resource, resources) {
        const struct number *number = report_resource(report, *resource);

        own->resources = own->resources ?: NEW(arena, double, RESOURCE_COUNT);
        worsen(sum->interner, own, number->status, number->reason);
    }
    for (enum resource i = 0; resources.count && i < RESOURCE_COUNT; i++) {
        double value = (double)resource_value(report, i), *so_far = &own->resources[i];

        *so_far = resource_types[i].kind == KIND_PEAK && !sum->adds_peaks ? MAX(*so_far, value) : *so_far + value;
    }
    each (input, inputs) {
        if (*input >= report->events.count || added[positions[*input]])
            continue;
        const struct number *event = &report->events.items[*input];
        added[positions[*input]] = true;
        own->counts.items[positions[*input]] += (double)event->count.value;
        worsen(sum->interner, own, event->status, event->reason);
    }
}

/* Returns a flag for each of the report's events that is wanted, or that a wanted metric reads. Widens the lists. */
static bool *make_room(struct arena *scratch, struct sum *sum, const struct report *report)
{
    struct arena *arena = sum->interner->arena;
    bool *wanted = NEW(scratch, bool, report->events.count);
    size_t new_events = 0, new_metrics = 0;

    each (metric, report->metrics) {
        if (!is_wanted(sum, metric->name))
            continue;
        indexes inputs = sum->only ? program_inputs(scratch, metric->program) : (indexes){0};
        each (input, inputs)
            if (*input < report->events.count)
                wanted[*input] = true;
        new_metrics += metric_index(sum->metrics, metric) == sum->metric_sums.count;
    }
    for (size_t i = 0; i < report->events.count; i++) {
        wanted[i] |= is_wanted(sum, report->events.items[i].name);
        new_events += wanted[i] && !find_event(sum, report->events.items[i].name);
    }
    WIDEN(arena, sum->events, new_events);
    WIDEN(arena, sum->event_runs, new_events);
    WIDEN(arena, sum->metrics, new_metrics);
    WIDEN(arena, sum->metric_sums, new_metrics);
    return wanted;
}

static void add_now(struct cpus_now *total, const struct report *report)
{
    const struct cpus_now now = report_cpus_now(report);

    total->is_known |= now.is_known;
    total->is_estimate |= now.is_known ? now.is_estimate : report->outcome == OUTCOME_RUNNING && !report->is_window;
    total->cpus += now.cpus;
}

void sum_add(struct sum *sum, const struct report *report)
{
    SCOPED_ARENA(scratch);
    size_t *positions = NEW(&scratch, size_t, report->events.count);
    const bool *wanted = make_room(&scratch, sum, report);
    bool *added = NEW(&scratch, bool, sum->events.count + report->events.count);

    sum->reports++;
    sum->runs += runs_in(report);
    sum->runs_duration_ns += report->sum.duration_ns ?: report->duration_ns;
    sum->failed_runs += report->sum.failed ?: report_has_failed(report);
    sum->causes |= report->sum.causes;
    add_now(&sum->now, report);
    incidents_add(sum->interner, &sum->incidents, report);
    sum->started = MIN(sum->started, report->started);
    sum->ended = MAX(sum->ended, report->ended);
    sum->outcome = MAX(sum->outcome, MIN(report->outcome, OUTCOME_PARTIAL));
    add_periods(sum->interner->arena, &sum->periods, report);
    for (size_t i = 0; i < report->events.count; i++)
        if (wanted[i])
            positions[i] = add_event(sum, &report->events.items[i], added);
    if (!sum->only) {
        each (resource, report->resources)
            add_resource(sum, resource);
        tables_add(sum->interner, &sum->tables, report->tables, sum->reports == 1);
    }
    each (metric, report->metrics)
        if (is_wanted(sum, metric->name))
            add_metric(sum, report, metric, positions);
}

void sum_add_enclosed(struct sum *sum, const struct report *report, enum enclosure enclosure)
{
    SCOPED_ARENA(scratch);

    if (enclosure <= RESOURCES_ENCLOSED) {
        const struct report rest = enclosure == NOT_ENCLOSED ? *report : report_without_enclosed(&scratch, report);

        sum_add(sum, &rest);
        return;
    }
    sum->enclosed_runs++;
    sum->causes |= report->sum.causes;
    sum->lacks_enclosed_part |= enclosure == PARTLY_ENCLOSED;
    sum->failed_runs += report_has_failed(report);
}

static int compare_periods(const void *a, const void *b)
{
    return ORDER(((const struct period *)a)->start, ((const struct period *)b)->start);
}

/* Sorts the periods, and joins those that overlap. Returns the time that they cover. */
static uint64_t join_periods(period_list *periods)
{
    uint64_t covered = 0, reached = 0;
    size_t kept = 0;

    SORT(*periods, compare_periods);
    each (period, *periods) {
        covered += excess(period->end, MAX(period->start, reached));
        if (!kept || period->start > reached)
            periods->items[kept++] = *period;
        periods->items[kept - 1].end = reached = MAX(reached, period->end);
    }
    periods->count = kept;
    return covered;
}

struct report sum_result(struct sum *sum, uint64_t duration_ns)
{
    uint64_t covered_ns = join_periods(&sum->periods);
    struct report result = {.container.id = "",
                            .run_id = "",
                            .reason =
                                sum->outcome == OUTCOME_PARTIAL ? "some of its runs are partial or were skipped" : NULL,
                            .outcome = sum->outcome,
                            .started = sum->started,
                            .ended = sum->ended,
                            .duration_ns = duration_ns ?: covered_ns,
                            .events = sum->events,
                            .resources = sum->resources,
                            .metrics = sum->metrics,
                            .tables = sum->tables,
                            .runs = sum->runs + sum->enclosed_runs,
                            .incidents = sum->incidents,
                            .now = {sum->now.is_known, sum->now.is_known && sum->now.is_estimate, sum->now.cpus},
                            .sum = {sum->runs_duration_ns, sum->failed_runs, sum->causes, sum->periods}};

    for (size_t i = 0; i < sum->events.count; i++)
        if (sum->event_runs.items[i] < sum->reports)
            worsen(sum->interner, &sum->events.items[i], STATUS_INCOMPLETE, SOME_LACK_IT);
    each (resource, sum->resources) {
        if (sum->resource_runs.items[resource - sum->resources.items] < sum->reports)
            worsen(sum->interner, resource, STATUS_INCOMPLETE, SOME_LACK_IT);
        resource->is_upper_bound &= resource->status <= STATUS_SCALED;
        if (resource->is_upper_bound) {
            resource->status = STATUS_SCALED;
            resource->reason = "an upper bound, as it is in the run with the highest value";
        }
    }
    for (size_t i = 0; i < sum->metrics.count; i++) {
        struct metric_sum *own = &sum->metric_sums.items[i];
        struct program_values values = {own->counts.items, own->counts.count,
                                        .seconds = (double)(duration_ns ?: join_periods(&own->periods)) / SECOND};

        if (own->reports < sum->reports)
            worsen(sum->interner, own, STATUS_INCOMPLETE, SOME_LACK_IT);
        if (own->resources)
            memcpy(values.resources, own->resources, sizeof values.resources);
        if (own->reports)
            metric_evaluate(&sum->metrics.items[i], &values,
                            &(struct number){.status = own->status, .reason = own->reason});
    }
    if (sum->lacks_enclosed_part)
        report_mark_incomplete(&result, "a container inside another also ran while that one was not counted");
    if (sum->enclosed_runs)
        *PUSH(sum->interner->arena, &result.notes) =
            "a container that ran inside another is counted once, as a part of that one";
    return result;
}

static uint64_t hash_part(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text ?: "", strlen(text ?: "") + 1);
}

uint64_t sum_shape(const struct report *run)
{
    uint64_t hash = HASH_SEED;

    for (size_t i = 0; i < report_number_count(run); i++)
        hash = hash_part(hash, status_has_value(report_number(run, i)->status) ? report_number(run, i)->name : NULL);
    each (metric, run->metrics)
        hash = hash_part(hash_part(hash, metric->name), metric->status <= STATUS_UNDEFINED ? metric->program : NULL);
    return hash;
}

void sum_mark_incomplete(struct report *sum, const char *reason)
{
    report_metric_list metrics = sum->metrics;

    /* A sum's metrics come from sums of their own, and must not be computed again from its numbers. */
    sum->metrics.count = 0;
    report_mark_incomplete(sum, reason);
    sum->metrics = metrics;
    each (metric, metrics) {
        if (status_has_value(metric->status)) {
            metric->status = STATUS_INCOMPLETE;
            metric->reason = reason;
        }
    }
    sum->outcome = OUTCOME_PARTIAL;
    sum->reason = reason;
    sum->now.is_estimate = sum->now.is_known;
}
