#include "report/combine.h"

#include "base/clock.h"
#include "metrics/program.h"

#include <math.h>

static struct report copy_totals(struct arena *arena, const struct report *report)
{
    struct report copy = report_copy(arena, report);

    copy.timeline = (struct timeline){0};
    each (event, copy.events) {
        event->pmu_counts.count = 0;
        event->points = NULL;
    }
    return copy;
}

static uint64_t nearest_count(double number)
{
    return number >= 0x1p64 ? UINT64_MAX : (uint64_t)(fmax(number, 0) + 0.5);
}

static uint64_t less(uint64_t now, uint64_t before)
{
    return now - MIN(before, now);
}

struct report report_since(struct arena *arena, const struct report *now, const struct report *before)
{
    struct report interval = copy_totals(arena, now);

    interval.duration_ns = less(now->duration_ns, before->duration_ns);
    interval.started = now->started + before->duration_ns;
    for (size_t i = 0; i < MIN(now->events.count, before->events.count); i++) {
        struct count *count = &interval.events.items[i].count;
        const struct count *earlier = &before->events.items[i].count;

        *count =
            (struct count){less(count->value, earlier->value), less(count->raw, earlier->raw),
                           less(count->enabled_ns, earlier->enabled_ns), less(count->running_ns, earlier->running_ns)};
    }
    report_evaluate(&interval);
    return interval;
}

struct report report_since_time(struct arena *arena, const struct report *report, uint64_t time)
{
    struct report interval = copy_totals(arena, report);
    uint64_t offset = MIN(less(time, report->started), report->duration_ns);

    interval.started += offset;
    interval.duration_ns -= offset;
    for (size_t i = 0; offset && i < report->events.count; i++) {
        struct report_event *event = &interval.events.items[i];
        const double *points = report->events.items[i].points;
        double part = points ? timeline_since(points, report->timeline.step_ns, report->duration_ns, offset)
                             : (double)event->count.value * (double)interval.duration_ns / (double)report->duration_ns;

        event->count.value = nearest_count(part);
        if (event->status == STATUS_COUNTED) {
            event->status = STATUS_SCALED;
            event->reason = "an estimate from the run's timeline";
        }
    }
    report_evaluate(&interval);
    return interval;
}

struct interval {
    uint64_t start, end;
};
typedef LIST(struct interval) interval_list;

/* Each metric has sums of its own, over just the runs that have all its inputs, so that a ratio's sides match. */
struct metric_sum {
    LIST(double) counts; /* by the sum's event */
    interval_list intervals;
    struct report_event worst;
};

struct sum {
    struct arena *arena;
    struct report report;
    indexes event_runs; /* how many runs had a value for each event */
    LIST(struct metric_sum) metrics;
    interval_list intervals;
};

#define SOME_LACK_IT "some of the runs have no value for it"

struct sum *sum_new(struct arena *arena)
{
    struct sum *sum = NEW(arena, struct sum, 1);

    sum->arena = arena;
    sum->report = (struct report){.container.id = "", .run_id = "", .started = UINT64_MAX};
    return sum;
}

static void worsen(struct arena *arena, struct report_event *event, enum status status, const char *reason)
{
    if (status > event->status) {
        event->status = status;
        event->reason = arena_strdup(arena, reason);
    }
}

static size_t add_event(struct sum *sum, const struct report_event *event, bool is_first_of_name)
{
    const struct report_event *known = report_find_event(&sum->report, event->name);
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
    if (is_first_of_name && status_has_value(event->status)) {
        struct report_event *total = &sum->report.events.items[index];

        if (!sum->event_runs.items[index]++) {
            total->status = STATUS_COUNTED;
            total->reason = NULL;
        }
        worsen(arena, total, event->status, event->reason);
        count_add(&total->count, &event->count);
        if (count_has_overflowed(&total->count))
            worsen(arena, total, STATUS_INCOMPLETE, COUNT_OVERFLOW_REASON);
    }
    return index;
}

static struct interval interval_of(const struct report *report)
{
    return (struct interval){report->started, report->started + report->duration_ns};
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
    total->started = MIN(total->started, report->started);
    total->ended = MAX(total->ended, report->ended);
    total->outcome = MAX(total->outcome, MIN(report->outcome, OUTCOME_PARTIAL));
    if (total->outcome == OUTCOME_PARTIAL)
        total->reason = "some of its runs are partial or were skipped";
    *PUSH(sum->arena, &sum->intervals) = interval_of(report);
    each (event, report->events)
        positions[event - report->events.items] =
            add_event(sum, event, report_find_event(report, event->name) == event);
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
        covered += less(interval->end, MAX(interval->start, reached));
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
    for (size_t i = 0; i < total->metrics.count; i++) {
        struct metric_sum *own = &sum->metrics.items[i];

        if (own->intervals.count < total->runs)
            worsen(sum->arena, &own->worst, STATUS_INCOMPLETE, SOME_LACK_IT);
        if (own->intervals.count)
            metric_evaluate(&total->metrics.items[i], own->counts.items, own->counts.count,
                            duration_ns ?: time_covered(own->intervals), &own->worst);
    }
    return *total;
}

static struct sample one_value(const struct report *report, const char *name)
{
    SCOPED_ARENA(scratch);
    const struct report_event *event = report_find_event(report, name);

    if (report->outcome == OUTCOME_SKIPPED)
        return (struct sample){.status = STATUS_INVALID, .reason = report->reason ?: "the run was skipped", .unit = ""};
    if (event)
        return (struct sample){1, event_value(event), 0, event->status, event->reason, event->unit};
    each (metric, report->metrics)
        if (same(metric_label(&scratch, metric), name))
            return (struct sample){1, metric->value, 0, metric->status, metric->reason, metric->unit};
    if (same(name, "duration_time"))
        return (struct sample){1, (double)report->duration_ns, 0, STATUS_COUNTED, NULL, "ns"};
    return (struct sample){.status = STATUS_INVALID, .reason = "it is not in the report", .unit = ""};
}

struct sample sample_of(report_list reports, const char *name)
{
    struct sample sample = {.unit = ""};
    double squares = 0;
    bool any_value = false;

    each (report, reports) {
        struct sample one = one_value(report, name);
        double distance = one.mean - sample.mean;

        sample.mean += distance / (double)++sample.count;
        squares += distance * (one.mean - sample.mean);
        sample.unit = *one.unit ? one.unit : sample.unit;
        any_value |= status_has_value(one.status);
        if (one.status > sample.status) {
            sample.status = one.status;
            sample.reason = one.reason;
        }
    }
    if (any_value && !status_has_value(sample.status))
        sample.reason = SOME_LACK_IT;
    sample.variance = sample.count > 1 ? squares / (double)(sample.count - 1) : NAN;
    return sample;
}

static double relative_error(struct sample sample)
{
    return sample.mean == 0 ? 0 : sqrt(sample.variance / (double)sample.count) / fabs(sample.mean);
}

struct report report_mean(struct arena *arena, report_list reports)
{
    struct report mean = copy_totals(arena, reports.items);
    struct sample duration = sample_of(reports, "duration_time");

    mean.runs = reports.count;
    mean.duration_ns = (uint64_t)duration.mean;
    each (report, reports) {
        mean.exit_status = mean.exit_status ?: report->exit_status;
        if (report->outcome > mean.outcome) {
            mean.outcome = report->outcome;
            mean.reason = report->reason;
        }
    }
    each (event, mean.events) {
        struct sample sample = sample_of(reports, event->name);

        event->status = sample.status;
        event->reason = sample.reason;
        event->count.value = status_has_value(sample.status) ? nearest_count(sample.mean / event->scale) : 0;
        event->spread = relative_error(sample);
    }
    each (metric, mean.metrics) {
        struct sample sample = sample_of(reports, metric_label(arena, metric));

        metric->status = sample.status;
        metric->reason = sample.reason;
        metric->value = sample.mean;
        metric->spread = relative_error(sample);
    }
    return mean;
}
