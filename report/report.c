#include "report/report.h"

#include "base/clock.h"
#include "metrics/program.h"

#include <math.h>

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {"complete", "running", "partial", "skipped"};

    return names[outcome];
}

struct report report_copy(struct arena *arena, const struct report *report)
{
    struct report copy = *report;

    copy.events.items = arena_copy(arena, report->events.items, report->events.count, sizeof *copy.events.items);
    copy.metrics.items = arena_copy(arena, report->metrics.items, report->metrics.count, sizeof *copy.metrics.items);
    return copy;
}

void metric_evaluate(struct report_metric *metric, const double *counts, size_t event_count, uint64_t duration_ns,
                     const struct report_event *worst)
{
    double seconds = (double)duration_ns / SECOND;

    metric->status = worst ? worst->status : STATUS_COUNTED;
    metric->reason = worst ? worst->reason : NULL;
    metric->value = program_run(metric->program, counts, event_count, seconds) * metric->scale;
    if (status_has_value(metric->status) && !isfinite(metric->value)) {
        metric->status = STATUS_UNDEFINED;
        metric->reason = "its formula divides by zero";
    } else if (metric->status == STATUS_SCALED && metric->split) {
        metric->reason = "an estimate: its events do not fit the PMU together, and were counted at different times";
    }
    metric->over_threshold = metric->threshold && status_has_value(metric->status) &&
                             program_run(metric->threshold, counts, event_count, seconds) > 0;
}

void report_evaluate(struct report *report)
{
    SCOPED_ARENA(scratch);
    double *counts = NEW(&scratch, double, report->events.count);

    /* Like perf, formulas see counts before an alias's .scale. */
    for (size_t i = 0; i < report->events.count; i++)
        counts[i] =
            status_has_value(report->events.items[i].status) ? (double)report->events.items[i].count.value : NAN;
    each (metric, report->metrics) {
        indexes inputs = program_inputs(&scratch, metric->program);
        const struct report_event *worst = NULL;

        each (input, inputs)
            if (*input < report->events.count && (!worst || report->events.items[*input].status > worst->status))
                worst = &report->events.items[*input];
        if (metric->program)
            metric_evaluate(metric, counts, report->events.count, report->duration_ns, worst);
    }
}

void report_mark_incomplete(struct report *report, const char *reason)
{
    each (event, report->events) {
        if (status_has_value(event->status)) {
            event->status = STATUS_INCOMPLETE;
            event->reason = reason;
        }
    }
    report_evaluate(report);
}

void report_doubt_duration(struct report *report, const char *reason)
{
    each (event, report->events) {
        if (event->status == STATUS_COUNTED && starts_with(event->name, "duration_time")) {
            event->status = STATUS_SCALED;
            event->reason = reason;
        }
    }
    each (metric, report->metrics) {
        if (status_has_value(metric->status) && program_reads_duration(metric->program)) {
            metric->status = STATUS_INCOMPLETE;
            metric->reason = reason;
        }
    }
}

double event_value(const struct report_event *event)
{
    return status_has_value(event->status) ? (double)event->count.value * event->scale : NAN;
}

const struct report_event *report_find_event(const struct report *report, const char *name)
{
    each (event, report->events)
        if (same(event->name, name))
            return event;
    return NULL;
}

const char *metric_label(struct arena *arena, const struct report_metric *metric)
{
    return metric->pmu ? arena_printf(arena, "%s/%s/", metric->pmu, metric->name) : metric->name;
}

const char *report_title(struct arena *arena, const struct report *report)
{
    const char *id = report->container.id;

    return report->container.name ?: strspn(id, "0123456789abcdef") >= 32 ? arena_strndup(arena, id, 12) : id;
}
