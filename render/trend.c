#include "render/trend.h"

#include "analysis/quantity.h"
#include "base/clock.h"
#include "render/html.h"

#include <math.h>

enum { BAR_WIDTH = 20, LONGEST_NAME = 40 };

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

static struct columns table_of(struct arena *arena, const struct trend *trend, const struct trend_line *line,
                               bool with_bars)
{
    struct columns table = {arena, .alignment = "lllrrlrl"};
    double highest = 0, before = NAN;

    each (point, line->points)
        highest = fmax(highest, point->mean);
    columns_line(&table, STYLE_DIM, trend->label_key ?: "", "started (UTC)", "image", "runs", "mean", "range",
                 "from previous", NULL);
    each (point, line->points) {
        const struct distribution distribution = {{point->values.count, .unit = trend->unit},
                                                  point->values.items,
                                                  .least = point->least,
                                                  .most = point->most};
        const char *mark = point->is_upper_bound ? "≤" : point->is_inexact ? "~" : "";
        /* Two upper bounds may differ although the values below them are equal. */
        double mean = point->is_upper_bound ? NAN : point->mean;

        columns_line(&table, STYLE_PLAIN, shorten(arena, point->label, LONGEST_NAME),
                     time_shown(arena, point->started, false), shorten(arena, point->image, LONGEST_NAME),
                     number_grouped(arena, point->values.count),
                     arena_printf(arena, "%s%s", mark, quantity_shown(arena, point->mean, trend->unit)),
                     range_shown(arena, &distribution),
                     change_shown(arena, mean == before ? 0 : (mean - before) / fabs(before) * 100), NULL);
        if (with_bars)
            columns_add(&table, STYLE_GOOD, bar(arena, point->mean / highest));
        before = mean;
    }
    return table;
}

void trend_as_table(struct text *out, const struct trend *trend, const struct format_options *options)
{
    bool colour = options->colour;
    strings remarks = trend_remarks(trend);

    each (line, trend->lines) {
        SCOPED_ARENA(scratch);
        struct columns table = table_of(&scratch, trend, line, true);

        text_add(out, line == trend->lines.items ? "" : "\n");
        add_styled(out, colour, STYLE_BOLD,
                   printable(&scratch, arena_printf(&scratch, "%s of %s", trend->number, line->job)));
        text_add(out, "\n");
        table.colour = colour;
        columns_render(&table, "  ", out);
        format_drain(out, options);
    }
    text_add(out, remarks.count ? "\n" : "");
    each (remark, remarks)
        add_wrapped(trend->arena, out, colour, STYLE_DIM, *remark);
}

void trend_as_json(struct text *out, const struct trend *trend, const struct format_options *options)
{
    struct json_writer writer = {.out = out, .line_depth = 2};

    put_object(&writer, NULL);
    put_string(&writer, "name", trend->number);
    put_string(&writer, "unit", trend->unit);
    put_string(&writer, "by", trend->label_key);
    put_array(&writer, "points");
    each (line, trend->lines) {
        each (point, line->points) {
            SCOPED_ARENA(scratch);

            format_drain(out, options);
            put_object(&writer, NULL);
            put_string(&writer, "job", line->job);
            put_string(&writer, "label", point->label);
            put_string(&writer, "image", point->image);
            put_string(&writer, "started", time_format(&scratch, point->started));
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

void trend_as_html(struct text *out, const struct trend *trend, const struct format_options *options)
{
    html_begin(out, true);
    each (line, trend->lines) {
        SCOPED_ARENA(scratch);
        struct columns table = table_of(&scratch, trend, line, false);

        text_printf(out, "<section><h2>%s of %s</h2>\n", escaped(&scratch, trend->number),
                    escaped(&scratch, line->job));
        plot_trend(out, trend, line);
        columns_drop_empty(&table);
        html_add_table(out, &table);
        text_add(out, "</section>\n");
        format_drain(out, options);
    }
    html_add_list(out, trend_remarks(trend));
    text_add(out, HTML_END);
}
