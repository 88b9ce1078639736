/* A run's history as wide charts on one axis of clock time, with its incidents marked. */
#include "analysis/without_setup.h"
#include "base/clock.h"
#include "render/format.h"
#include "render/history_series.h"
#include "render/html.h"

#include <math.h>

enum { WIDTH = 1000, HEIGHT = 100, MOST_MARKS = 8, MOST_SERIES = 4 };

/* The stretch of a history that a group of charts shows. */
struct span {
    struct arena *arena;
    const struct report *report;
    reading_list readings;
    uint64_t from, to; /* wall-clock time */
};

struct series {
    const char *name;
    double *values; /* one for each step; NULL for a series that is not drawn */
    bool is_limit;
};

struct chart {
    const char *title;
    const char *(*shown)(struct arena *arena, double value);
    struct series series[MOST_SERIES];
    double least_top;
};

/* From 0 to 1. */
static double position(const struct span *span, uint64_t time)
{
    return (double)excess(MIN(time, span->to), span->from) / (double)MAX(span->to - span->from, 1);
}

static size_t step_count(const struct span *span)
{
    return span->readings.count - 1;
}

/* A limit of 0 is none, and leaves a gap in its line. */
static void add_line(struct text *out, const struct span *span, const struct series *series, size_t colour, double top)
{
    bool is_drawing = false;

    text_printf(out, "<path class=\"%s s%zu\" d=\"", series->is_limit ? "limit" : "line", colour);
    for (size_t i = 0; i < step_count(span); i++) {
        const struct history_reading *start = &span->readings.items[i];
        double y = HEIGHT * (1 - series->values[i] / top);
        bool is_gap = series->is_limit && !(series->values[i] > 0);

        if (!is_gap && !is_drawing)
            text_printf(out, "M%.1f %.1f", WIDTH * position(span, history_time(&span->report->history, start)), y);
        if (!is_gap)
            text_printf(out, "V%.1fH%.1f", y, WIDTH * position(span, history_time(&span->report->history, start + 1)));
        is_drawing = !is_gap;
    }
    text_add(out, "\"/>");
}

/* Each mark is wide enough to be seen, however short its incident. */
static void add_incidents(struct text *out, const struct span *span)
{
    each (incident, span->report->incidents.all) {
        double left = WIDTH * position(span, incident->started), right = WIDTH * position(span, incident->ended);

        if (incident->ended >= span->from && incident->started <= span->to)
            text_printf(out,
                        "<rect class=\"incident\" x=\"%.1f\" width=\"%.1f\" height=\"%d\"><title>%s</title></rect>",
                        fmin(left, WIDTH - 3), fmax(right - left, 3), HEIGHT,
                        escaped(span->arena, incident_shown(span->arena, span->report, incident)));
    }
}

static double highest_of(const struct span *span, const struct chart *chart, bool of_limits)
{
    double highest = 0;

    for (const struct series *series = chart->series; series < chart->series + MOST_SERIES; series++)
        for (size_t i = 0; series->values && series->is_limit == of_limits && i < step_count(span); i++)
            highest = fmax(highest, series->values[i]);
    return highest;
}

/* A limit far above the use is left out, since it would flatten the rest. */
static void add_chart(struct text *out, const struct span *span, const struct chart *chart)
{
    double highest = highest_of(span, chart, false), limit = highest_of(span, chart, true);
    bool has_limit = limit > 0 && limit <= 5 * highest;
    double top = fmax(fmax(highest, has_limit ? limit : 0), chart->least_top);

    if (!(top > 0))
        return;
    text_printf(out, "<p class=\"legend\"><b>%s</b>", chart->title);
    for (size_t i = 0; i < MOST_SERIES; i++)
        if (chart->series[i].values && (has_limit || !chart->series[i].is_limit))
            text_printf(out, " <span><i class=\"c%zu\"></i>%s</span>", i, chart->series[i].name);
    text_printf(out,
                " <span>top: %s</span></p><svg class=\"chart\" viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\" "
                "role=\"img\">",
                chart->shown(span->arena, top), WIDTH, HEIGHT);
    add_incidents(out, span);
    for (size_t i = MOST_SERIES; i-- > 0;)
        if (chart->series[i].values && (has_limit || !chart->series[i].is_limit))
            add_line(out, span, &chart->series[i], i, top);
    text_add(out, "</svg>\n");
}

static void add_time_axis(struct text *out, const struct span *span)
{
    static const uint64_t steps[] = {2 * SECOND, 5 * SECOND, 10 * SECOND, 30 * SECOND, MINUTE,
                                     2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 30 * MINUTE, HOUR,
                                     3 * HOUR,   6 * HOUR,   12 * HOUR,   DAY};
    uint64_t step = steps[0];

    for (size_t i = 1; (span->to - span->from) / step >= MOST_MARKS; i++)
        step = i < LENGTH(steps) ? steps[i] : 2 * step;
    text_add(out, "<svg class=\"plot\" height=\"22\" role=\"img\">");
    for (uint64_t mark = span->from / step + 1; mark <= span->to / step; mark++) {
        const char *full = time_shown(span->arena, mark * step, step < MINUTE);
        double x = 100 * position(span, mark * step);

        text_printf(out,
                    "<line class=\"middle\" x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"4\"/><text x=\"%.2f%%\" y=\"17\" "
                    "text-anchor=\"middle\">%s</text>",
                    x, x, x, full + (step >= 3 * HOUR ? strlen("2026-") : strlen("2026-01-31 ")));
    }
    text_add(out, "</svg>\n");
}

static const char *cpus_shown(struct arena *arena, double cpus)
{
    return arena_printf(arena, "%.3g CPUs", cpus);
}

static const char *share_shown(struct arena *arena, double share)
{
    return arena_printf(arena, "%.0f%% of the time", 100 * share);
}

static const char *throughput_shown(struct arena *arena, double bytes)
{
    return arena_printf(arena, "%s a second", bytes_format(arena, bytes));
}

/* A column's rate in each step, or its level; multiplied by `factor`. */
static double *column_values(const struct span *span, unsigned column, double factor)
{
    double *values = NEW(span->arena, double, step_count(span));

    for (size_t i = 0; i < step_count(span); i++) {
        const struct history_reading *end = &span->readings.items[i + 1];

        values[i] = factor * (column < COLUMN_MEMORY ? step_rate(end, column) : (double)reading_get(end, column));
    }
    return values;
}

static struct series resource_series(const struct span *span, enum resource resource, const char *name)
{
    bool has_column = report_resource(span->report, resource)->history_column;

    return (struct series){name ?: resource_types[resource].name,
                           has_column ? column_values(span, resource_column(resource), 1) : NULL, false};
}

static struct chart cpu_chart(const struct span *span)
{
    double *used = column_values(span, HISTORY_CPU_USER, 1.0 / SECOND),
           *system = column_values(span, HISTORY_CPU_SYSTEM, 1.0 / SECOND);

    for (size_t i = 0; i < step_count(span); i++)
        used[i] += system[i];
    return (struct chart){"CPU", cpus_shown,
                          .series = {{"cpus_utilized", used, false},
                                     {"limit", column_values(span, COLUMN_MILLICPUS_LIMIT, 0.001), true}}};
}

static struct chart stalls_chart(const struct span *span)
{
    struct chart chart = {"Stalls", share_shown, .least_top = 0};

    for (size_t i = 0; charted_stalls[i] != RESOURCE_COUNT; i++) {
        double *values = (chart.series[i] = resource_series(span, charted_stalls[i], NULL)).values;

        for (size_t step = 0; values && step < step_count(span); step++)
            values[step] = step_share(&span->readings.items[step + 1], charted_stalls[i]);
        chart.least_top = values ? 1 : chart.least_top;
    }
    return chart;
}

static void add_charts(struct text *out, struct arena *arena, const struct report *report, reading_list readings,
                       const char *heading)
{
    const struct span span = {arena, report, readings, history_time(&report->history, readings.items),
                              history_time(&report->history, &readings.items[readings.count - 1])};
    const struct chart charts[] = {cpu_chart(&span),
                                   stalls_chart(&span),
                                   {"Memory", bytes_format,
                                    .series = {resource_series(&span, RESOURCE_MEMORY_PEAK, NULL),
                                               {"limit", column_values(&span, COLUMN_MEMORY_LIMIT, 1), true},
                                               resource_series(&span, RESOURCE_MEMORY_ANON_PEAK, NULL)}},
                                   {"Disk", throughput_shown,
                                    .series = {resource_series(&span, RESOURCE_IO_READ, NULL),
                                               resource_series(&span, RESOURCE_IO_WRITTEN, NULL)}}};

    if (span.to <= span.from)
        return;
    text_printf(out, "<h3>%s, from %s UTC</h3>\n", heading, time_shown(arena, span.from, true));
    for (size_t i = 0; i < LENGTH(charts); i++)
        add_chart(out, &span, &charts[i]);
    add_time_axis(out, &span);
}

void html_add_history(struct text *out, const struct report *whole)
{
    SCOPED_ARENA(scratch);
    uint64_t duration_ns = report_whole_duration_ns(whole);

    if (duration_ns < HISTORY_RING_SECONDS(0) * SECOND || !resource_cpu_ns(whole))
        return;

    const struct report report = report_for_charts(&scratch, whole);
    const reading_list readings = report.history.readings;
    if (readings.count && duration_ns > 2 * HOUR && !report.history.is_from_timeline && !report.is_window)
        add_charts(out, &scratch, &report, last_hour(readings), "The last hour");
    if (readings.count)
        add_charts(out, &scratch, &report, readings, report.is_window ? "The window" : "The whole run");
}
