#include "report/own_part.h"

#include "metrics/program.h"

bool report_began_after_setup(const struct report *report)
{
    return report->delay_ns || same(report->run_id, STAT_RUN_ID);
}

bool report_has_own_part(const struct report *report)
{
    each (event, report->events)
        if (status_has_value(event->status) && !event->setup.is_known)
            return false;
    return report->setup.is_known;
}

bool reports_have_own_part(report_list reports)
{
    each (report, reports)
        if (!report_has_own_part(report))
            return false;
    return true;
}

/* A time is never the same twice, but a count may be known to the last digit. The report's file tells of any error. */
static uint64_t negligible_error(const struct report_event *event)
{
    return event->count.value / (same(event->unit, "ns") ? 100 : 10000);
}

static void take_out_setup(struct report_event *event)
{
    struct count *count = &event->count;
    uint64_t setup = MIN(event->setup.value, count->value);

    count->value -= setup;
    count->raw -= MIN(setup, count->raw);
    event->pmu_counts.count = 0;
    if (event->status == STATUS_COUNTED && event->setup.error > negligible_error(event)) {
        event->status = STATUS_SCALED;
        event->reason = "an estimate: the runtime's set-up could not be taken out exactly (--with-setup leaves it in)";
    }
}

/* The timeline keeps the whole run's time, in which the program starts late. */
static double *points_without_setup(struct arena *arena, const struct report_event *event)
{
    double *points = arena_copy(arena, event->points, TIMELINE_POINTS, sizeof *points);
    double left = (double)event->setup.value;

    for (size_t i = 0; i < TIMELINE_POINTS; i++) {
        double taken = MIN(left, points[i]);

        points[i] = event->count.value ? points[i] - taken : 0;
        left -= taken;
    }
    return points;
}

/* A doubt about the duration is marked on the metrics alone, and would be lost by computing them again. */
static bool keeps_whole_value(const struct report_metric *whole, const struct report_metric *own)
{
    SCOPED_ARENA(scratch);

    if (whole->status == STATUS_INCOMPLETE && own->status < STATUS_INCOMPLETE)
        return true;
    return program_resources(&scratch, whole->program).count;
}

struct report report_own_part(struct arena *arena, const struct report *report)
{
    if (report->is_own_part || !report_has_own_part(report))
        return *report;

    struct report own = report_copy(arena, report);
    own.is_own_part = true;
    own.setup.value = MIN(own.setup.value, own.duration_ns);
    own.duration_ns -= own.setup.value;
    each (event, own.events) {
        if (!status_has_value(event->status))
            continue;
        take_out_setup(event);
        if (event->points)
            event->points = points_without_setup(arena, event);
    }
    report_evaluate(&own);
    for (size_t i = 0; i < own.metrics.count; i++)
        if (keeps_whole_value(&report->metrics.items[i], &own.metrics.items[i]))
            own.metrics.items[i] = report->metrics.items[i];
    return own;
}

report_list reports_own_part(struct arena *arena, report_list reports)
{
    report_list parts = {0};

    each (report, reports)
        *PUSH(arena, &parts) = report_own_part(arena, report);
    return parts;
}

uint64_t report_whole_duration_ns(const struct report *report)
{
    return report->duration_ns + (report->is_own_part ? report->setup.value : 0);
}
