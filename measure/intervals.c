#include "measure/intervals.h"

#include "analysis/interval.h"
#include "analysis/own_part.h"
#include "base/clock.h"
#include "base/log.h"

#include <unistd.h>

#define LOOK_AGAIN (3 * MILLISECOND)
/* After so long, the program's exec is taken to be one that cannot be seen. */
#define LONGEST_SETUP SECOND

static bool is_in_delay(const struct pace *pace)
{
    return pace->printer->delay_ns && !pace->has_origin;
}

int pace_timeout_ms(const struct pace *pace)
{
    return is_in_delay(pace) || pace->printer->interval_ns ? milliseconds_until(pace->due_ns) : -1;
}

static struct report counted_part(struct arena *arena, const struct pace *pace, const struct report *report)
{
    if (pace->has_origin)
        return report_since(arena, report, &pace->origin);
    return pace->printer->options.with_setup ? *report : report_own_part(arena, report);
}

static void print_interval(struct pace *pace, const struct report *counted)
{
    SCOPED_ARENA(scratch);
    struct text text = {.arena = &scratch};
    struct report interval = report_since(&scratch, counted, pace->has_earlier ? &pace->earlier : &(struct report){0});

    printer_add_interval(pace->printer, &text, (report_list){&interval, 1}, counted->duration_ns);
    write_all(STDERR_FILENO, text.bytes, text.length);
    if (!pace->has_earlier)
        pace->earlier = report_copy(pace->arena, counted);
    pace->has_earlier = true;
    report_take_counts(&pace->earlier, counted);
}

/* Returns how long after the reading the next is due. */
static uint64_t take_reading(struct pace *pace, struct arena *arena, const struct report *reading)
{
    uint64_t interval_ns = pace->printer->interval_ns;

    if (is_in_delay(pace)) {
        uint64_t left_ns = excess(pace->printer->delay_ns + reading->setup.value, reading->duration_ns);

        if (left_ns)
            return left_ns;
        arena_adopt(pace->arena, arena);
        pace->origin = *reading;
        pace->has_origin = true;
        return interval_ns;
    }

    struct report counted = counted_part(arena, pace, reading);
    if (counted.duration_ns / interval_ns > (pace->has_earlier ? pace->earlier.duration_ns / interval_ns : 0))
        print_interval(pace, &counted);
    return interval_ns - counted.duration_ns % interval_ns;
}

void pace_keep(struct pace *pace, struct own_runs *runs)
{
    SCOPED_ARENA(scratch);
    uint64_t asked_ns = monotonic_ns();

    if (pace_timeout_ms(pace) != 0)
        return;
    pace->due_ns = asked_ns + LOOK_AGAIN;

    report_list live = own_runs_live(runs, &scratch, SECOND / 2);
    if (!live.count || live.items->outcome != OUTCOME_RUNNING)
        return;
    if (live.items->setup.is_known || live.items->duration_ns > LONGEST_SETUP)
        pace->due_ns = asked_ns + take_reading(pace, &scratch, live.items);
}

static void mark_all_delayed(struct report *report, const char *reason)
{
    report->outcome = OUTCOME_SKIPPED;
    report->reason = reason;
    for (size_t i = 0; i < report_number_count(report); i++) {
        report_number(report, i)->status = STATUS_UNDEFINED;
        report_number(report, i)->reason = reason;
    }
    report_evaluate(report);
}

static const char *why_none_is_left(const struct pace *pace, const struct report *whole)
{
    const char *delay = duration_format(pace->arena, pace->printer->delay_ns);

    if (whole->outcome == OUTCOME_PARTIAL)
        return arena_printf(pace->arena, "it has no reading from after the delay of %s (-D): %s", delay, whole->reason);
    return arena_printf(pace->arena, "it ended within the delay of %s (-D)", delay);
}

void pace_finish(struct pace *pace, struct report *report)
{
    struct arena *arena = pace->arena;
    const struct report whole = *report;

    if (report->outcome == OUTCOME_SKIPPED)
        return;
    if (whole.outcome == OUTCOME_PARTIAL && pace->printer->is_as_perf)
        log_notice("the run is partial: %s", whole.reason);

    /* A run that was cut short has its last saved reading, which may be no later than the last that was seen here. */
    const struct report counted = counted_part(arena, pace, &whole);
    if (is_in_delay(pace) || (pace->has_origin && !counted.duration_ns)) {
        *report = report_since(arena, &whole, &whole);
        mark_all_delayed(report, why_none_is_left(pace, &whole));
        return;
    }
    if (pace->printer->interval_ns && (!pace->has_earlier || counted.duration_ns > pace->earlier.duration_ns))
        print_interval(pace, &counted);
    if (!pace->has_origin)
        return;
    *report = counted;
    if (whole.attribution.is_wanted)
        report->attribution = (struct attribution){.is_wanted = true,
                                                   .status = STATUS_UNSUPPORTED,
                                                   .reason = "under \"run\" it cannot leave out the delay of -D"};
    report->delay_ns = pace->printer->delay_ns;
    *PUSH(arena, &report->notes) =
        arena_printf(arena, "the first %s of the program are left out (-D), but for peaks, OOM kills and refused forks",
                     duration_format(arena, pace->printer->delay_ns));
    for (enum resource i = 0; i < report->resources.count; i++)
        if (resource_is_kill_or_refusal(i))
            report->resources.items[i] = whole.resources.items[i];
}
