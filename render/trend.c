/* A trend for a terminal, a program and a page. */
#include "analysis/trend.h"
#include "analysis/quantity.h"
#include "base/clock.h"
#include "render/columns.h"
#include "render/html.h"
#include "render/plots.h"

#include <math.h>

enum { BAR_WIDTH = 20, CHART_HEIGHT = 200, MOST_LABELS = 8 };

static const char *time_shown(struct arena *arena, uint64_t time)
{
    const char *full = time_format(arena, time);

    return arena_printf(arena, "%.10s %.5s", full, full + 11);
}

static strings heading(const struct trend *trend)
{
    const char *cells[] = {trend->label_key ?: "", "started (UTC)", "image", "runs", "mean", "range", "from previous"};

    return (strings){arena_copy(trend->arena, cells, LENGTH(cells), sizeof *cells), LENGTH(cells)};
}

static strings cells_of(struct arena *arena, const struct trend *trend, const struct trend_line *line,
                        const struct trend_point *point)
{
    const struct figure figure = {
        {point->values.count, .unit = trend->unit}, point->values.items, .least = point->least, .most = point->most};
    /* Two upper bounds may differ although the values below them are equal. */
    double before =
        point > line->points.items && !point->is_upper_bound && !point[-1].is_upper_bound ? point[-1].mean : NAN;
    double percent = point->mean == before ? 0 : (point->mean - before) / fabs(before) * 100;
    const char *cells[] = {shorten(arena, point->label, 40),
                           time_shown(arena, point->started),
                           shorten(arena, point->image, 40),
                           number_grouped(arena, point->values.count),
                           arena_printf(arena, "%s%s",
                                        point->is_upper_bound ? "≤"
                                        : point->is_inexact   ? "~"
                                                              : "",
                                        quantity_shown(arena, point->mean, trend->unit)),
                           range_shown(arena, &figure),
                           change_shown(arena, percent)};

    return (strings){arena_copy(arena, cells, LENGTH(cells), sizeof *cells), LENGTH(cells)};
}

static const char *bar(struct arena *arena, double share)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    size_t length = share > 0 && share <= 1 ? (size_t)lround(share * BAR_WIDTH * 8) : 0;
    struct text text = {.arena = arena};

    for (size_t i = 0; i < length / 8; i++)
        text_add(&text, "█");
    text_add(&text, eighths[length % 8]);
    return text_string(&text);
}

static void add_row(struct columns *columns, enum style style, strings cells)
{
    columns_row(columns);
    each (cell, cells)
        columns_add(columns, style, *cell);
}

void trend_as_table(struct text *out, const struct trend *trend, bool colour)
{
    strings remarks = trend_remarks(trend);

    each (line, trend->lines) {
        SCOPED_ARENA(scratch);
        struct columns columns = {.arena = &scratch, .alignment = "lllrrlrl", .colour = colour};
        double highest = 0;

        each (point, line->points)
            highest = fmax(highest, point->mean);
        text_add(out, line == trend->lines.items ? "" : "\n");
        add_styled(out, colour, STYLE_BOLD,
                   printable(&scratch, arena_printf(&scratch, "%s of %s", trend->number, line->job)));
        text_add(out, "\n");
        add_row(&columns, STYLE_DIM, heading(trend));
        each (point, line->points) {
            add_row(&columns, STYLE_PLAIN, cells_of(&scratch, trend, line, point));
            columns_add(&columns, STYLE_GOOD, bar(&scratch, point->mean / highest));
        }
        columns_render(&columns, "  ", out);
    }
    text_add(out, remarks.count ? "\n" : "");
    each (remark, remarks)
        add_wrapped(trend->arena, out, colour, STYLE_DIM, *remark);
}

void trend_as_json(struct text *out, const struct trend *trend)
{
    struct json_writer writer = {.out = out, .line_depth = 2};

    put_object(&writer, NULL);
    put_string(&writer, "name", trend->number);
    put_string(&writer, "unit", trend->unit);
    put_string(&writer, "by", trend->label_key);
    put_array(&writer, "points");
    each (line, trend->lines) {
        each (point, line->points) {
            put_object(&writer, NULL);
            put_string(&writer, "job", line->job);
            put_string(&writer, "label", point->label);
            put_string(&writer, "image", point->image);
            put_string(&writer, "started", time_format(trend->arena, point->started));
            put_u64(&writer, "runs", point->values.count);
            put_double(&writer, "mean", point->mean, 15);
            put_double(&writer, "median", point->median, 15);
            put_double(&writer, "min", point->least, 15);
            put_double(&writer, "max", point->most, 15);
            put_bool(&writer, "exact", !point->is_inexact);
            if (point->is_upper_bound)
                put_bool(&writer, "upper_bound", true);
            end_object(&writer);
        }
    }
    end_array(&writer);
    put_strings(&writer, "notes", trend_remarks(trend));
    end_object(&writer);
}

/* Evenly spaced, since builds come in bursts. */
static double across(const struct trend_line *line, const struct trend_point *point)
{
    return 9 + ((double)(point - line->points.items) + 0.5) / (double)line->points.count * 90;
}

static double down(struct axis axis, double value)
{
    return 10 + CHART_HEIGHT * (1 - axis_percent(axis, value) / 100);
}

static void add_point(struct text *out, const struct trend *trend, const struct trend_line *line,
                      const struct trend_point *point, struct axis axis)
{
    SCOPED_ARENA(scratch);
    const char *name = point->label ?: time_shown(&scratch, point->started);
    size_t stride = (line->points.count + MOST_LABELS - 1) / MOST_LABELS;
    double x = across(line, point), y = down(axis, point->mean);

    if (point > line->points.items)
        text_printf(out, "<line class=\"middle\" x1=\"%.2f%%\" y1=\"%.1f\" x2=\"%.2f%%\" y2=\"%.1f\"/>",
                    across(line, point - 1), down(axis, point[-1].mean), x, y);
    text_printf(out, "<line class=\"range\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"%.1f\" y2=\"%.1f\"/>", x, x,
                down(axis, point->least), down(axis, point->most));
    text_printf(out, "<circle cx=\"%.2f%%\" cy=\"%.1f\" r=\"5\"><title>%s: %s</title></circle>", x, y,
                escaped(&scratch, name), escaped(&scratch, quantity_shown(&scratch, point->mean, trend->unit)));
    if ((size_t)(point - line->points.items) % stride == 0)
        text_printf(out, "<text x=\"%.2f%%\" y=\"%d\" text-anchor=\"middle\">%s</text>\n", x, CHART_HEIGHT + 28,
                    escaped(&scratch, shorten(&scratch, name, 16)));
}

static void add_chart(struct text *out, const struct trend *trend, const struct trend_line *line)
{
    double least = 0, most = 0;

    each (point, line->points) {
        least = fmin(least, point->least);
        most = fmax(most, point->most);
    }

    struct axis axis = axis_around(least, most, trend->unit);
    text_printf(out, "<svg class=\"plot\" height=\"%d\" role=\"img\">", CHART_HEIGHT + 36);
    for (size_t i = 0; i < axis_marks(axis); i++) {
        double value = axis.low + (double)i * axis.step, y = down(axis, value);

        text_printf(out,
                    "<line x1=\"9%%\" x2=\"100%%\" y1=\"%.1f\" y2=\"%.1f\"/><text x=\"8%%\" y=\"%.1f\" "
                    "text-anchor=\"end\">%s</text>",
                    y, y, y + 4, escaped(trend->arena, axis_label(trend->arena, value, trend->unit)));
    }
    each (point, line->points)
        add_point(out, trend, line, point, axis);
    text_add(out, "</svg>\n");
}

static void add_html_row(struct text *out, const struct trend *trend, strings cells, const char *tag)
{
    SCOPED_ARENA(scratch);

    text_add(out, "<tr>");
    for (size_t i = !trend->label_key; i < cells.count; i++)
        text_printf(out, "<%s%s>%s</%s>", tag, i > 2 ? " class=\"n\"" : "", escaped(&scratch, cells.items[i]), tag);
    text_add(out, "</tr>\n");
}

void trend_as_html(struct text *out, const struct trend *trend)
{
    html_begin(out);
    each (line, trend->lines) {
        SCOPED_ARENA(scratch);

        text_printf(out, "<section><h2>%s of %s</h2>\n", escaped(&scratch, trend->number),
                    escaped(&scratch, line->job));
        add_chart(out, trend, line);
        text_add(out, "<table>");
        add_html_row(out, trend, heading(trend), "th");
        each (point, line->points)
            add_html_row(out, trend, cells_of(&scratch, trend, line, point), "td");
        text_add(out, "</table></section>\n");
    }
    html_add_list(out, trend_remarks(trend));
    html_end(out);
}
