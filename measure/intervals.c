#include "measure/intervals.h"

#include "analysis/evaluate.h"
#include "analysis/interval.h"
#include "analysis/without_setup.h"
#include "base/clock.h"
#include "model/copy.h"

bool intervals_in_delay(const struct intervals *intervals)
{
    return intervals->printer->delay_ns && !intervals->has_origin;
}

static struct report counted_part(const struct intervals *intervals, struct arena *arena, const struct report *reading)
{
    if (!intervals->has_origin)
        return intervals->printer->options.with_setup ? *reading : report_without_setup(arena, reading);

    struct report counted = report_since_with_timeline(arena, reading, &intervals->origin);
    counted.delay_ns = intervals->printer->delay_ns;
    counted.notes = (strings){0};
    each (note, reading->notes)
        *PUSH(arena, &counted.notes) = *note;
    *PUSH(arena, &counted.notes) =
        arena_printf(arena, "the first %s are left out (-D), except from peaks, OOM kills and refused forks",
                     duration_format(arena, counted.delay_ns));
    return counted;
}

uint64_t intervals_due_ns(const struct intervals *intervals, const struct report *latest)
{
    SCOPED_ARENA(scratch);
    uint64_t interval_ns = intervals->printer->interval_ns;

    if (intervals_in_delay(intervals))
        return latest->setup.value + intervals->printer->delay_ns;
    if (!interval_ns)
        return UINT64_MAX;

    uint64_t left_out_ns = latest->duration_ns - counted_part(intervals, &scratch, latest).duration_ns;
    return left_out_ns + (intervals->previous.duration_ns / interval_ns + 1) * interval_ns;
}

bool intervals_take(struct intervals *intervals, struct arena *arena, const struct report *reading,
                    struct report *interval)
{
    if (intervals_in_delay(intervals)) {
        intervals->has_origin = reading->duration_ns >= intervals_due_ns(intervals, reading);
        if (intervals->has_origin)
            intervals->origin = report_intern(&(struct interner){.arena = &intervals->origin_arena}, reading);
        return false;
    }

    const struct report counted = counted_part(intervals, arena, reading);
    if (!intervals->printer->interval_ns || counted.duration_ns <= intervals->previous.duration_ns)
        return false;
    *interval = report_since(arena, &counted, &intervals->previous);
    /* The interval may have a reason of the previous reading. */
    arena_adopt(arena, &intervals->previous_arena);
    intervals->previous = report_intern(&(struct interner){.arena = &intervals->previous_arena}, &counted);
    return true;
}

static void skip(struct arena *arena, struct report *report, const char *delay)
{
    const char *reason =
        report->outcome == OUTCOME_PARTIAL
            ? arena_printf(arena, "it has no reading from after the delay of %s (-D): %s", delay, report->reason)
            : arena_printf(arena, "it ended within the delay of %s (-D)", delay);

    *report = report_since(arena, report, report);
    report->outcome = OUTCOME_SKIPPED;
    report->reason = reason;
    report->tables.count = 0;
    report->notes = (strings){0};
    for (size_t i = 0; i < report_number_count(report); i++) {
        report_number(report, i)->status = STATUS_UNDEFINED;
        report_number(report, i)->reason = reason;
    }
    report_evaluate(report);
}

void intervals_remove_delay(const struct intervals *intervals, struct arena *arena, struct report *report)
{
    const struct report whole = *report;

    if (!intervals->printer->delay_ns)
        return;
    /* A run that was cut short has its last saved reading, which may be from before the end of the delay. */
    if (!intervals->has_origin || whole.duration_ns <= intervals->origin.duration_ns) {
        skip(arena, report, duration_format(arena, intervals->printer->delay_ns));
        return;
    }

    const struct report counted = counted_part(intervals, arena, &whole);
    *report = report_intern(&(struct interner){.arena = arena}, &counted);
    for (size_t i = 0; i < report->resources.count; i++)
        if (resource_is_kill_or_refusal(i))
            report->resources.items[i].count = whole.resources.items[i].count;
    report_evaluate(report);
}

void intervals_close(struct intervals *intervals)
{
    arena_free(&intervals->origin_arena);
    arena_free(&intervals->previous_arena);
    *intervals = (struct intervals){.printer = intervals->printer};
}
