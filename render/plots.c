/* The plots of an HTML page, in SVG and CSS. */
#include "analysis/quantity.h"
#include "base/clock.h"
#include "render/format.h"
#include "render/html.h"

#include <math.h>

enum { LANE_HEIGHT = 26, AXIS_HEIGHT = 22, MOST_STEPS = 5, CHART_HEIGHT = 200, MOST_LABELS = 8 };

/* An axis goes from `low` to `high` in equal round steps. */
struct axis {
    double low, high, step;
};

static struct axis axis_around(double least, double most, const char *unit)
{
    double base = same(unit, "bytes") && most >= 1 ? exp2(floor(log2(most) / 10) * 10) : 1;
    /* So that a change of a thousandth does not fill the picture. */
    double span = fmax(most - least, fabs(most) / 20) ?: 1;
    double power = base * pow(10, floor(log10(span / MOST_STEPS / base))), step = power;

    for (const double *factor = (const double[]){2, 5, 10, 20}; span / step > MOST_STEPS - 1 && step < power * 20;
         factor++)
        step = power * *factor;

    double low = floor(least / step) * step;
    return (struct axis){low, low + fmax(ceil((most - low) / step), 2) * step, step};
}

static size_t axis_marks(struct axis axis)
{
    return (size_t)fmin(fmax(round((axis.high - axis.low) / axis.step), 0), 2 * MOST_STEPS) + 1;
}

static double axis_percent(struct axis axis, double value)
{
    return (value - axis.low) / (axis.high - axis.low) * 100;
}

static const char *axis_label(struct arena *arena, double value, const char *unit)
{
    const char *shown = quantity_shown(arena, value, unit);
    size_t digits = strspn(shown, "-0123456789,."), kept = digits;

    while (memchr(shown, '.', kept) && strchr("0.", shown[kept - 1]))
        kept--;
    return arena_printf(arena, "%.*s%s", (int)kept, shown, shown + digits);
}

/* The sides' letters take the left margin, and the last label needs the right one. */
static double across(struct axis axis, double value)
{
    return 8 + axis_percent(axis, value) * 0.86;
}

static void add_axis(struct text *out, struct axis axis, const char *unit, size_t height)
{
    for (size_t i = 0; i < axis_marks(axis); i++) {
        double value = axis.low + (double)i * axis.step, x = across(axis, value);

        text_printf(out, "<line x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"%zu\"/>", x, x, height);
        text_printf(out, "<text x=\"%.2f%%\" y=\"%zu\" text-anchor=\"middle\">%s</text>", x, height + 14,
                    escaped(out->arena, axis_label(out->arena, value, unit)));
    }
}

static void add_lane(struct text *out, const struct distribution *distribution, struct axis axis, size_t y)
{
    double middle = across(axis, distribution->sample.mean);

    if (!distribution->values)
        return;
    for (size_t run = 0; run < distribution->sample.count; run++)
        text_printf(
            out, "<circle%s cx=\"%.2f%%\" cy=\"%zu\" r=\"4\"><title>run %zu: %s</title></circle>",
            distribution->is_outlier[run] ? " class=\"outlier\"" : "", across(axis, distribution->values[run]),
            y - 4 + run % 3 * 4, run + 1,
            escaped(out->arena, quantity_shown(out->arena, distribution->values[run], distribution->sample.unit)));
    text_printf(out, "<line class=\"middle\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"%zu\" y2=\"%zu\"/>", middle, middle,
                y - 10, y + 10);
}

void plot_runs(struct text *out, const struct comparison *comparison, const struct row *row)
{
    size_t sides = comparison->sides.count, height = sides * LANE_HEIGHT;
    double least = NAN, most = NAN;

    for (size_t side = 0; side < sides; side++) {
        least = fmin(least, row->distributions[side].least);
        most = fmax(most, row->distributions[side].most);
    }
    if (!isfinite(most - least))
        return;

    struct axis axis = axis_around(least, most, row->unit);
    text_printf(out, "<div><h3>%s</h3><svg class=\"plot\" height=\"%zu\" role=\"img\">", escaped(out->arena, row->name),
                height + AXIS_HEIGHT);
    add_axis(out, axis, row->unit, height);
    for (size_t side = 0; side < sides; side++) {
        size_t y = side * LANE_HEIGHT + LANE_HEIGHT / 2;

        text_printf(out, "<text y=\"%zu\">%s</text>", y + 4, comparison->sides.items[side].letter);
        add_lane(out, &row->distributions[side], axis, y);
    }
    text_add(out, "</svg></div>\n");
}

enum { PART_CPU, PART_FIRST_STALL, PART_IDLE = PART_FIRST_STALL + STALL_COUNT, PART_COUNT };

/* Stalls may overlap, so they are shrunk to fit the run. */
static void divide_time(const struct report *mean, double *parts)
{
    const struct number *cpu_time = report_find_count(mean, "task-clock");
    double cpu_ns = cpu_time
                        ? number_value(cpu_time)
                        : (double)(resource_value(mean, RESOURCE_CPU_USER) + resource_value(mean, RESOURCE_CPU_SYSTEM));
    double duration_ns = (double)mean->duration_ns, stalled_ns = 0;
    struct stalls stalls = stalls_of(mean);

    for (size_t i = 0; i < STALL_COUNT; i++)
        stalled_ns += stalls.ns[i];
    for (size_t i = 0; i < STALL_COUNT; i++)
        parts[PART_FIRST_STALL + i] = stalled_ns > duration_ns ? stalls.ns[i] * duration_ns / stalled_ns : stalls.ns[i];

    double rest_ns = fmax(duration_ns - stalled_ns, 0);
    parts[PART_CPU] = fmin(cpu_ns, rest_ns);
    parts[PART_IDLE] = rest_ns - parts[PART_CPU];
}

static void add_bar(struct text *out, const struct report *mean, const char *letter, double longest_ns)
{
    static const char *const names[PART_COUNT] = {"on a CPU",        "held back by a CPU limit", "waiting for a CPU",
                                                  "short of memory", "waiting for I/O",          "idle, or not known"};
    struct text legend = {.arena = out->arena};
    double parts[PART_COUNT], duration_ns = (double)mean->duration_ns;

    divide_time(mean, parts);
    text_printf(out, "<h3>%s: %s</h3><div class=\"stack\" role=\"img\" style=\"width:%.1f%%\">", letter,
                duration_format(out->arena, mean->duration_ns), duration_ns / longest_ns * 100);
    for (size_t i = 0; i < PART_COUNT; i++) {
        if (!(parts[i] > duration_ns / 200))
            continue;
        text_printf(out, "<div class=\"c%zu\" style=\"flex:%.1f\"></div>", i, parts[i] / duration_ns * 1000);
        text_printf(&legend, "<span><i class=\"c%zu\"></i>%s %s</span> ", i,
                    duration_format(out->arena, count_round(parts[i])), names[i]);
    }
    text_printf(out, "</div><p>%s</p>\n", text_string(&legend));
}

void plot_time(struct text *out, const struct comparison *comparison)
{
    double longest_ns = 1;

    for (size_t side = 0; side < comparison->sides.count; side++)
        longest_ns = fmax(longest_ns, (double)comparison->means[side].duration_ns);
    for (size_t side = 0; side < comparison->sides.count; side++)
        if (!side_is_uncounted(&comparison->sides.items[side]))
            add_bar(out, &comparison->means[side], comparison->sides.items[side].letter, longest_ns);
    text_add(out, "<p><small>An estimate from the means. Threads that run at once can hide idle time.</small></p>\n");
}

/* Points are evenly spaced, and not by time, since builds come in bursts. */
static double point_x(const struct trend_line *line, const struct trend_point *point)
{
    return 9 + ((double)(point - line->points.items) + 0.5) / (double)line->points.count * 90;
}

static double point_y(struct axis axis, double value)
{
    return 10 + CHART_HEIGHT * (1 - axis_percent(axis, value) / 100);
}

static void add_point(struct text *out, const struct trend *trend, const struct trend_line *line,
                      const struct trend_point *point, struct axis axis)
{
    SCOPED_ARENA(scratch);
    const char *name = point->label ?: time_shown(&scratch, point->started, false);
    size_t stride = (line->points.count + MOST_LABELS - 1) / MOST_LABELS;
    double x = point_x(line, point), y = point_y(axis, point->mean);

    if (point > line->points.items)
        text_printf(out, "<line class=\"middle\" x1=\"%.2f%%\" y1=\"%.1f\" x2=\"%.2f%%\" y2=\"%.1f\"/>",
                    point_x(line, point - 1), point_y(axis, point[-1].mean), x, y);
    text_printf(out, "<line class=\"range\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"%.1f\" y2=\"%.1f\"/>", x, x,
                point_y(axis, point->least), point_y(axis, point->most));
    text_printf(out, "<circle cx=\"%.2f%%\" cy=\"%.1f\" r=\"5\"><title>%s: %s</title></circle>", x, y,
                escaped(&scratch, name), escaped(&scratch, quantity_shown(&scratch, point->mean, trend->unit)));
    if ((size_t)(point - line->points.items) % stride == 0)
        text_printf(out, "<text x=\"%.2f%%\" y=\"%d\" text-anchor=\"middle\">%s</text>\n", x, CHART_HEIGHT + 28,
                    escaped(&scratch, shorten(&scratch, name, 16)));
}

void plot_trend(struct text *out, const struct trend *trend, const struct trend_line *line)
{
    SCOPED_ARENA(scratch);
    double least = 0, most = 0;

    each (point, line->points) {
        least = fmin(least, point->least);
        most = fmax(most, point->most);
    }

    struct axis axis = axis_around(least, most, trend->unit);
    text_printf(out, "<svg class=\"plot\" height=\"%d\" role=\"img\">", CHART_HEIGHT + 36);
    for (size_t i = 0; i < axis_marks(axis); i++) {
        double value = axis.low + (double)i * axis.step, y = point_y(axis, value);

        text_printf(out,
                    "<line x1=\"9%%\" x2=\"100%%\" y1=\"%.1f\" y2=\"%.1f\"/><text x=\"8%%\" y=\"%.1f\" "
                    "text-anchor=\"end\">%s</text>",
                    y, y, y + 4, escaped(&scratch, axis_label(&scratch, value, trend->unit)));
    }
    each (point, line->points)
        add_point(out, trend, line, point, axis);
    text_add(out, "</svg>\n");
}
