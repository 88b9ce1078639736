#include "analysis/interval.h"

static struct report copy_without_setup(struct arena *arena, const struct report *report)
{
    struct report copy = report_copy_totals(arena, report);

    copy.setup = (struct setup_part){0};
    for (size_t i = 0; i < report_number_count(&copy); i++)
        report_number(&copy, i)->setup = (struct setup_part){0};
    return copy;
}

struct report report_since(struct arena *arena, const struct report *now, const struct report *before)
{
    struct report interval = copy_without_setup(arena, now);

    interval.duration_ns = excess(now->duration_ns, before->duration_ns);
    interval.started = now->started + before->duration_ns;
    for (size_t i = 0; i < MIN(report_number_count(now), report_number_count(before)); i++) {
        struct count *count = &report_number(&interval, i)->count;
        const struct count *earlier = &report_number(before, i)->count;

        if (report_number(now, i)->kind == KIND_PEAK)
            continue;
        *count = (struct count){excess(count->value, earlier->value), excess(count->raw, earlier->raw),
                                excess(count->enabled_ns, earlier->enabled_ns),
                                excess(count->running_ns, earlier->running_ns)};
    }
    report_evaluate(&interval);
    return interval;
}

void report_take_counts(struct report *earlier, const struct report *now)
{
    earlier->duration_ns = now->duration_ns;
    for (size_t i = 0; i < MIN(report_number_count(earlier), report_number_count(now)); i++)
        report_number(earlier, i)->count = report_number(now, i)->count;
}

static double estimate_since(const struct report *report, const struct number *number, uint64_t offset_ns)
{
    if (number->points)
        return timeline_since(number->points, report->timeline.step_ns, report->duration_ns, offset_ns);
    return (double)number->count.value * (double)(report->duration_ns - offset_ns) / (double)report->duration_ns;
}

struct report report_since_time(struct arena *arena, const struct report *report, uint64_t time)
{
    struct report interval = copy_without_setup(arena, report);
    uint64_t offset = MIN(excess(time, report->started), report->duration_ns);

    interval.started += offset;
    interval.duration_ns -= offset;
    for (size_t i = 0; offset && i < report_number_count(report); i++) {
        struct number *number = report_number(&interval, i);

        if (number->kind == KIND_PEAK)
            continue;
        number->count.value = count_round(estimate_since(report, report_number(report, i), offset));
        if (number->status == STATUS_COUNTED) {
            number->status = STATUS_SCALED;
            number->reason = "an estimate from the run's timeline";
        }
    }
    report_evaluate(&interval);
    return interval;
}
