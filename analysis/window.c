#include "analysis/window.h"

#include "analysis/evaluate.h"
#include "analysis/needs.h"
#include "analysis/stalls.h"
#include "base/clock.h"
#include "model/copy.h"
#include "model/recorder.h"

/* Times are typed to the second, so a reading this close to one counts as being at that time. */
#define SLACK SECOND

static const struct history_reading *last_of(reading_list readings)
{
    return &readings.items[readings.count - 1];
}

static uint64_t gained(reading_list readings, unsigned column)
{
    return excess(reading_get(last_of(readings), column), reading_get(readings.items, column));
}

static void mark_estimate(struct number *number, const char *reason)
{
    if (number->status == STATUS_COUNTED) {
        number->status = STATUS_SCALED;
        number->reason = reason;
    }
}

static void take_peak(struct number *peak, const struct history_reading *levels, bool is_sampled)
{
    if (is_sampled) {
        peak->count.value = MIN(reading_get(levels, peak->history_column - 1), peak->count.value);
        peak->is_upper_bound = false;
        peak->status = MAX(peak->status, STATUS_SCALED);
        peak->reason = "an estimate from samples, since the kernel keeps no peak for a window";
    } else {
        mark_estimate(peak, "an upper bound: it is the peak of the whole run");
        peak->is_upper_bound = peak->status == STATUS_SCALED;
    }
}

static void take_counter(struct number *number, const struct report *report, reading_list readings)
{
    const struct count whole = number->count;
    uint64_t length_ns = last_of(readings)->offset_ns - readings.items->offset_ns;
    uint64_t cpu_ns = gained(readings, HISTORY_CPU_USER) + gained(readings, HISTORY_CPU_SYSTEM);

    number->pmu_counts.count = 0;
    if (same(number->name, "duration_time")) {
        number->count = (struct count){length_ns, length_ns, length_ns, length_ns};
    } else if (number->history_column) {
        uint64_t value = gained(readings, number->history_column - 1);
        double share = (double)cpu_ns / (double)MAX(resource_cpu_ns(report), 1);

        number->count = (struct count){
            value, count_round((double)value * (double)whole.raw / (double)MAX(whole.value, 1)),
            count_round((double)whole.enabled_ns * share), count_round((double)whole.running_ns * share)};
        if (report->history.is_from_timeline)
            mark_estimate(number, "an estimate from the run's timeline");
    } else if (whole.value) {
        number->status = STATUS_INVALID;
        number->reason = "the run's history does not have it";
    }
}

/* A history has only the limits of the container's own cgroup. The report's limits stay where it shows none at all. */
static struct limits limits_between(const struct report *report, reading_list readings,
                                    const struct history_reading *levels)
{
    const struct history_reading *latest = last_of(report->history.readings);
    uint64_t millicpus = levels->levels.millicpus_limit, most_throttled_ns = 0;
    struct limits limits = report->limits;

    for (size_t i = 1; i < readings.count; i++) {
        uint64_t throttled_ns = gained((reading_list){&readings.items[i - 1], 2}, HISTORY_THROTTLED);

        if (throttled_ns > most_throttled_ns && readings.items[i].levels.millicpus_limit) {
            most_throttled_ns = throttled_ns;
            millicpus = readings.items[i].levels.millicpus_limit;
        }
    }
    if (!limits.have_changed && (limits.cpus > 0 || !millicpus) &&
        (limits.memory_bytes || !levels->levels.memory_limit) &&
        levels->levels.memory_limit == latest->levels.memory_limit && millicpus == latest->levels.millicpus_limit)
        return limits;
    if (!limits.cpus_inherited && (millicpus || latest->levels.millicpus_limit)) {
        limits.cpus = (double)millicpus / 1000;
        limits.have_changed = false;
    }
    if (!limits.memory_inherited && (levels->levels.memory_limit || latest->levels.memory_limit)) {
        limits.memory_bytes = reading_get(levels, COLUMN_MEMORY_LIMIT);
        limits.have_changed &= limits.cpus > 0;
    }
    return limits;
}

struct report report_between(struct arena *arena, const struct report *report, reading_list readings)
{
    const struct history_reading *first = readings.items, *last = last_of(readings);
    struct report window = report_copy(arena, report);
    struct history_reading levels = {0};
    bool has_start = !first->offset_ns, has_end = last->offset_ns >= last_of(report->history.readings)->offset_ns;

    for (size_t i = 1; i < readings.count; i++)
        reading_merge_levels(&levels, &readings.items[i]);
    for (size_t i = 0; i < report_number_count(&window); i++) {
        struct number *number = report_number(&window, i);
        /* The peak at an OOM kill is too brief for a sample. */
        bool is_sampled = number->history_column && levels.levels.memory && !gained(readings, COLUMN_OOM_KILLS);

        if (!has_start)
            number->setup = (struct setup_part){0};
        if (status_has_value(number->status) && number->kind == KIND_PEAK)
            take_peak(number, &levels, is_sampled);
        else if (status_has_value(number->status))
            take_counter(number, report, readings);
    }
    if (report->history.estimates_throttling && window.resources.count)
        mark_estimate(
            &window.resources.items[RESOURCE_CPU_THROTTLED],
            "an estimate: the run's throttling by limits above it or inside it, in proportion to cpu_starved");
    report_drop_timeline(&window);
    report_drop_stacks(&window);
    window.is_window = true;
    window.started = history_time(&report->history, first);
    window.ended = history_time(&report->history, last);
    window.duration_ns = last->offset_ns - first->offset_ns;
    window.setup = has_start ? report->setup : (struct setup_part){0};
    window.limits = limits_between(report, readings, &levels);
    window.tables.count = 0;
    window.judgement = NULL;
    window.incidents = (struct incidents){0};
    window.demand.histogram.count = 0;
    window.demand.throttled_cpus = (double)gained(readings, HISTORY_THROTTLED_DEMAND) / 1000 /
                                   (double)MAX(gained(readings, HISTORY_THROTTLED) / MILLISECOND, 1);
    window.demand.file_bytes = distinct_file_bytes(report);
    if (!has_end) {
        window.exit = (struct exit_state){0};
        window.exit_status = 0;
    }
    /* Nothing records when a hang was. It goes on for as long as the container stays at that limit. */
    window.limits.hung_at_memory_limit &= has_end && reached_memory_limit(&window) != HOLDER_NONE;
    return window;
}

static void add_timeline_as_column(reading_list readings, struct number *number, unsigned column)
{
    double total = 0, so_far = 0;

    if (!number->points)
        return;
    for (size_t i = 0; i < TIMELINE_POINTS; i++)
        total += number->points[i];
    number->history_column = total > 0 ? 1 + column : 0;
    for (size_t i = 1; total > 0 && i < readings.count; i++) {
        so_far += number->points[i - 1];
        reading_set(&readings.items[i], column, count_round((double)number->count.value * MIN(so_far / total, 1)));
    }
}

struct report report_with_history(struct arena *arena, const struct report *report)
{
    struct report copy = report_copy(arena, report);
    uint64_t duration_ns = report->duration_ns + (report->excludes_setup ? report->setup.value : 0);
    size_t steps = report->timeline.readings ? timeline_points(report->timeline.step_ns, duration_ns) : 0;
    unsigned column = HISTORY_FIRST_EVENT;

    if (report->history.readings.count || !steps)
        return copy;

    reading_list readings = {NEW(arena, struct history_reading, steps + 1), steps + 1};
    for (size_t i = 1; i <= steps; i++)
        readings.items[i].offset_ns = i < steps ? i * report->timeline.step_ns : duration_ns;
    for (size_t i = 0; i < report_number_count(&copy); i++)
        report_number(&copy, i)->history_column = 0;
    each (event, copy.events)
        if (event->points && column < HISTORY_TOTALS)
            add_timeline_as_column(readings, event, column++);
    for (enum resource i = 0; i < copy.resources.count; i++)
        if (resource_column(i) < COLUMN_MEMORY)
            add_timeline_as_column(readings, &copy.resources.items[i], resource_column(i));
    copy.history = (struct history){readings, report->started, .is_from_timeline = true};
    return copy;
}

/* The readings around `since` and `until`. A step in which nothing happened can be cut at any time. */
static reading_list readings_around(struct arena *arena, const struct history *history, uint64_t since, uint64_t until)
{
    const reading_list all = history->readings;
    uint64_t slack = history->is_from_timeline ? 0 : SLACK;
    size_t first = 0, last = all.count - 1;

    while (first + 1 < last && history_time(history, &all.items[first + 1]) <= since + slack)
        first++;
    while (last > first + 1 && history_time(history, &all.items[last - 1]) + slack >= until)
        last--;

    reading_list around = {arena_copy(arena, &all.items[first], last - first + 1, sizeof *all.items), last - first + 1};
    struct history_reading *start = around.items, *end = &around.items[around.count - 1];
    uint64_t early_ns = excess(since, history_time(history, start)),
             late_ns = excess(history_time(history, end), until);
    if (readings_are_equal(start, start + 1) && start->offset_ns + early_ns < start[1].offset_ns)
        start->offset_ns += early_ns;
    if (readings_are_equal(end - 1, end) && late_ns < end->offset_ns - end[-1].offset_ns)
        end->offset_ns -= late_ns;
    return around;
}

/* Gives the window the readings as its own history, and a timeline that is made from them. */
static void keep_readings(struct arena *arena, const struct report *report, reading_list readings,
                          struct report *window)
{
    const struct history_reading origin = readings.items[0];

    window->history = report->history;
    window->history.started = window->started;
    window->history.readings = readings;
    each (reading, readings) {
        reading->offset_ns -= origin.offset_ns;
        for (unsigned column = 0; column < COLUMN_MEMORY; column++)
            reading_set(reading, column, excess(reading_get(reading, column), reading_get(&origin, column)));
    }
    window->timeline = (struct timeline){timeline_step(window->duration_ns), readings.count - 1};
    for (size_t i = 0; i < report_number_count(window); i++) {
        struct number *number = report_number(window, i);

        if (!number->history_column || number->kind == KIND_PEAK)
            continue;
        number->points = NEW(arena, double, TIMELINE_POINTS);
        for (const struct history_reading *from = readings.items; from < last_of(readings); from++)
            timeline_add(number->points, timeline_step(from->offset_ns), from->offset_ns, from[1].offset_ns,
                         (double)(reading_get(from + 1, number->history_column - 1) -
                                  reading_get(from, number->history_column - 1)));
    }
}

static struct incidents incidents_within(struct arena *arena, const struct incidents *all, const struct report *window)
{
    struct incidents within = {.are_known = all->are_known, .reason = all->reason};

    each (incident, all->all)
        if (incident->ended >= window->started && incident->started <= window->ended)
            *PUSH(arena, &within.all) = *incident;
    return within;
}

int report_window(struct arena *arena, const struct report *report, uint64_t since, uint64_t until,
                  struct report *window, struct error *error)
{
    const struct report whole = report_with_history(arena, report);
    const struct history *history = &whole.history;

    if (!history->readings.count)
        return fail(error, "the report of %s has no history and no timeline, so it has no windows",
                    report_title(arena, report));

    uint64_t ended = history_time(history, last_of(history->readings));
    until = until ?: UINT64_MAX - SLACK;
    if (since >= ended || until <= history->started)
        return fail(error, "%s has no time in that window: its run is from %.19sZ to %.19sZ",
                    report_title(arena, report), time_format(arena, history->started), time_format(arena, ended));

    reading_list readings = readings_around(arena, history, since, until);
    if (!readings.items->offset_ns && last_of(readings)->offset_ns == last_of(history->readings)->offset_ns) {
        *window = *report;
        window->is_window = true;
        window->demand.file_bytes = distinct_file_bytes(report);
    } else {
        *window = report_between(arena, &whole, readings);
        keep_readings(arena, &whole, readings, window);
        report_evaluate(window);
    }
    window->series = NULL;
    window->now = (struct cpus_now){0};
    window->incidents = incidents_within(arena, &report->incidents, window);
    return 0;
}
