#include "analysis/interval.h"

#include "analysis/evaluate.h"
#include "model/copy.h"

static struct report copy_from_offset(struct arena *arena, const struct report *report, uint64_t offset_ns)
{
    struct report copy = report_copy(arena, report);

    report_drop_timeline(&copy);
    copy.incidents = (struct incidents){0};
    copy.now = (struct cpus_now){0};
    copy.started += offset_ns;
    copy.duration_ns = excess(copy.duration_ns, offset_ns);
    copy.setup = (struct setup_part){0};
    for (size_t i = 0; i < report_number_count(&copy); i++)
        report_number(&copy, i)->setup = (struct setup_part){0};
    return copy;
}

static void subtract_numbers(number_list numbers, number_list earlier)
{
    for (size_t i = 0; i < MIN(numbers.count, earlier.count); i++) {
        struct number *number = &numbers.items[i];
        const struct number *before = &earlier.items[i];
        if (number->kind == KIND_PEAK)
            continue;
        number->count = count_subtract(&number->count, &before->count);
        number->pmu_counts.count = MIN(number->pmu_counts.count, before->pmu_counts.count);
        each (on_pmu, number->pmu_counts)
            on_pmu->count =
                count_subtract(&on_pmu->count, &before->pmu_counts.items[on_pmu - number->pmu_counts.items].count);
    }
}

struct report report_since(struct arena *arena, const struct report *now, const struct report *before)
{
    struct report interval = copy_from_offset(arena, now, before->duration_ns);

    subtract_numbers(interval.events, before->events);
    subtract_numbers(interval.resources, before->resources);
    interval.tables = tables_subtract(arena, now->tables, before->tables);
    report_evaluate(&interval);
    return interval;
}

struct report report_since_with_timeline(struct arena *arena, const struct report *now, const struct report *before)
{
    struct report interval = report_since(arena, now, before);

    interval.timeline = (struct timeline){timeline_step(interval.duration_ns),
                                          excess(now->timeline.readings, before->timeline.readings)};
    for (size_t i = 0; i < report_number_count(now); i++) {
        struct number *number = report_number(&interval, i);
        if (!report_number(now, i)->points)
            continue;
        number->points = NEW(arena, double, TIMELINE_POINTS);
        timeline_window(report_number(now, i)->points, now->duration_ns, before->duration_ns,
                        (double)number->count.value, number->points);
    }
    return interval;
}

static double estimate_since(const struct report *report, const struct number *number, uint64_t offset_ns)
{
    if (number->points)
        return timeline_since(number->points, report->timeline.step_ns, report->duration_ns, offset_ns);
    return (double)number->count.value * (double)(report->duration_ns - offset_ns) / (double)report->duration_ns;
}

struct report report_since_time(struct arena *arena, const struct report *report, uint64_t time)
{
    uint64_t offset_ns = MIN(excess(time, report->started), report->duration_ns);
    struct report interval = copy_from_offset(arena, report, offset_ns);

    if (offset_ns)
        interval.tables.count = 0;
    for (size_t i = 0; offset_ns && i < report_number_count(report); i++) {
        struct number *number = report_number(&interval, i);
        if (number->kind == KIND_PEAK)
            continue;
        number->count.value = count_round(estimate_since(report, report_number(report, i), offset_ns));
        number->pmu_counts.count = 0;
        if (number->status == STATUS_COUNTED) {
            number->status = STATUS_SCALED;
            number->reason = "an estimate from the run's timeline";
        }
    }
    report_evaluate(&interval);
    return interval;
}

void report_extrapolate(struct report *interval, uint64_t duration_ns, const char *reason)
{
    double factor = (double)duration_ns / (double)interval->duration_ns;

    for (size_t i = 0; i < report_number_count(interval); i++) {
        struct number *number = report_number(interval, i);

        if (number->kind == KIND_PEAK || resource_is_kill_or_refusal(resource_find(number->name)))
            continue;
        number->count.value = count_round((double)number->count.value * factor);
        number->count.enabled_ns = count_round((double)number->count.enabled_ns * factor);
        number->count.running_ns = count_round((double)number->count.running_ns * factor);
        if (reason && number->status == STATUS_COUNTED) {
            number->status = STATUS_SCALED;
            number->reason = reason;
        }
    }
    interval->duration_ns = duration_ns;
    report_evaluate(interval);
}
