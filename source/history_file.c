#include "source/history_file.h"

#include "analysis/evaluate.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"

#include <unistd.h>

/* Readings are 10 s apart, so a smaller difference between the clocks is not worth telling. */
#define LEAST_CLOCK_STEP SECOND

static bool load(void *context, unsigned slot, struct history_reading *reading)
{
    const struct history_file *file = context;

    return file->fd >= 0 &&
           pread(file->fd, reading, sizeof *reading, (off_t)(slot * sizeof *reading)) == sizeof *reading &&
           reading_is_intact(reading);
}

static void store(void *context, unsigned slot, const struct history_reading *reading)
{
    struct history_file *file = context;

    if (file->fd < 0)
        file->fd = openat(*file->dir, HISTORY_FILE, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file->fd >= 0 && pwrite(file->fd, reading, sizeof *reading, (off_t)(slot * sizeof *reading)) < 0)
        return; /* on a full disk, the history has longer steps */
}

struct history_slots history_file_slots(struct history_file *file)
{
    return (struct history_slots){load, store, file};
}

void history_assign_columns(const struct event_counts *counts, struct report *report)
{
    unsigned column = HISTORY_FIRST_EVENT;

    for (enum resource i = 0; i < report->resources.count; i++) {
        struct number *resource = &report->resources.items[i];

        resource->history_column =
            resource_column(i) < HISTORY_COLUMNS && status_has_value(resource->status) ? 1 + resource_column(i) : 0;
    }
    for (size_t i = 0; i < counts->inputs.count; i++) {
        const struct event_input *input = &counts->inputs.items[i];

        if (input->copy_of)
            report->events.items[i].history_column = report->events.items[input->copy_of - 1].history_column;
        else
            report->events.items[i].history_column = input->tallies > 0 && column < HISTORY_TOTALS ? ++column : 0;
    }
}

uint64_t history_start_time(const struct report *report, bool has_shifted_clocks)
{
    uint64_t started = clock_ns(CLOCK_REALTIME) - excess(clock_ns(CLOCK_BOOTTIME), report->boot.started_ns);
    uint64_t step_ns = MAX(started, report->started) - MIN(started, report->started);

    return has_shifted_clocks || !report->boot.started_ns || step_ns < LEAST_CLOCK_STEP ? report->started : started;
}

struct history_reading reading_of_report(const struct report *report)
{
    struct history_reading reading = {.offset_ns = report->duration_ns};

    reading.totals[HISTORY_STARVED] = resource_value(report, RESOURCE_CPU_PRESSURE);
    for (size_t i = 0; i < report_number_count(report); i++) {
        const struct number *number = report_number(report, i);

        if (number->history_column && number->kind == KIND_COUNTER)
            reading_set(&reading, number->history_column - 1, number->count.value);
    }
    return reading;
}

/* The keeper can write this file, so it may be anything. */
static int open_to_read(int dir)
{
    return openat(dir, HISTORY_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

static bool is_as_in_report(const struct history_reading *reading, const struct report *report)
{
    for (enum resource i = RESOURCE_CPU_PRESSURE; i <= RESOURCE_IO_PRESSURE; i++)
        if (i != RESOURCE_CPU_STARVED && reading_get(reading, resource_column(i)) != resource_value(report, i))
            return false;
    return resource_cpu_ns(report) &&
           reading->totals[HISTORY_CPU_USER] + reading->totals[HISTORY_CPU_SYSTEM] == resource_cpu_ns(report);
}

void history_file_add_idle_time(int dir, struct report *report)
{
    SCOPED_FD fd = open_to_read(dir);
    struct history_reading latest;

    if (!load(&(struct history_file){&dir, fd}, HISTORY_LATEST_SLOT, &latest) ||
        latest.offset_ns <= report->duration_ns || latest.offset_ns > report->duration_ns + DAY ||
        !is_as_in_report(&latest, report))
        return;
    for (size_t i = 0; i < report_number_count(report); i++) {
        struct number *number = report_number(report, i);

        if (number->points)
            timeline_add(number->points, report->timeline.step_ns, report->duration_ns, latest.offset_ns, 0);
        if (same(number->name, "duration_time"))
            number->count = (struct count){latest.offset_ns, latest.offset_ns, latest.offset_ns, latest.offset_ns};
    }
    report->timeline.step_ns = timeline_step(latest.offset_ns);
    report->duration_ns = latest.offset_ns;
    report->now.cpus = 0;
    report->ended = report->started + latest.offset_ns;
    report_evaluate(report);
}

void history_file_load(struct arena *arena, int dir, const struct event_counts *counts, bool has_shifted_clocks,
                       struct report *report)
{
    SCOPED_FD fd = open_to_read(dir);
    struct history_file file = {&dir, fd};
    const struct history_slots slots = history_file_slots(&file);
    struct history_reading stored;

    if (report->duration_ns < HISTORY_RING_SECONDS(0) * SECOND || !load(&file, HISTORY_LATEST_SLOT, &stored))
        return;
    history_assign_columns(counts, report);

    struct history_reading latest = reading_of_report(report);
    latest.totals[HISTORY_THROTTLED_DEMAND] = stored.totals[HISTORY_THROTTLED_DEMAND];
    latest.levels = stored.levels;
    latest.suspended = stored.suspended;
    report->history = (struct history){readings_load(arena, &slots, &latest),
                                       .started = history_start_time(report, has_shifted_clocks)};
}
