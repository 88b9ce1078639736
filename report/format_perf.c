/* The CSV and JSON of perf stat -x, and -j with -G. */
#include "base/clock.h"
#include "metrics/program.h"
#include "report/format.h"

#include <inttypes.h>

/* A line of perf's has an event, a metric, or both. */
struct perf_line {
    const struct report_event *event;
    const struct report_metric *metric;
};
typedef LIST(struct perf_line) perf_lines;

static perf_lines lay_out(struct arena *arena, const struct report *report)
{
    perf_lines lines = {0};

    each (event, report->events)
        PUSH(arena, &lines)->event = event;
    each (metric, report->metrics) {
        indexes inputs = program_inputs(arena, metric->program);
        struct perf_line *line = NULL;

        if (metric->status > STATUS_SCALED)
            continue;
        each (input, inputs)
            if (!line && *input < MIN(lines.count, report->events.count) && !lines.items[*input].metric)
                line = &lines.items[*input];
        (line ?: PUSH(arena, &lines))->metric = metric;
    }
    each (resource, report->resources)
        if (report->outcome != OUTCOME_SKIPPED)
            PUSH(arena, &lines)->event = resource;
    return lines;
}

static bool is_clock(const struct report_event *event)
{
    return same(event->unit, "ns") && !starts_with(event->name, "duration_time");
}

/* perf has no way to mark a count as incomplete, so such a one is not given. */
static const char *perf_value(struct arena *arena, const struct report_event *event, bool in_json)
{
    if (event->status == STATUS_UNSUPPORTED || event->status == STATUS_DENIED)
        return "<not supported>";
    if (event->status > STATUS_SCALED)
        return "<not counted>";
    if (is_clock(event) || event->scale != 1)
        return arena_printf(arena, "%.*f", in_json ? 6 : 2, event_value(event) / (is_clock(event) ? MILLISECOND : 1));
    return arena_printf(arena, "%" PRIu64 "%s", event->count.value, in_json ? ".000000" : "");
}

static const char *perf_cgroup(struct arena *arena, const struct report *report)
{
    return report->cgroup ?: report_title(arena, report);
}

static const char *perf_metric_unit(struct arena *arena, const struct report_metric *metric)
{
    return metric ? arena_printf(arena, "%s%s%s", metric->unit, *metric->unit ? "  " : "", metric_label(arena, metric))
                  : "";
}

void format_perf_csv(struct text *out, report_list reports, const struct format_options *options)
{
    each (report, reports) {
        SCOPED_ARENA(scratch);
        perf_lines lines = lay_out(&scratch, report);

        each (line, lines) {
            const struct report_event *event = line->event;

            if (options->timestamp > 0)
                text_printf(out, "%.9f,", options->timestamp);
            if (event) {
                text_printf(out, "%s,", perf_value(&scratch, event, false));
                csv_add_cell(out, is_clock(event) ? "msec" : event->unit, ",");
                csv_add_cell(out, event->name, ",");
                csv_add_cell(out, perf_cgroup(&scratch, report), ",");
                text_printf(out, "%" PRIu64 ",%.2f,", event->count.running_ns, count_coverage(&event->count) * 100);
            } else {
                text_add(out, ",,,,,,");
            }
            text_printf(out, "%s,", line->metric ? arena_printf(&scratch, "%.3f", line->metric->value) : "");
            csv_add_cell(out, perf_metric_unit(&scratch, line->metric), "\n");
        }
    }
}

void format_perf_json(struct text *out, report_list reports, const struct format_options *options)
{
    each (report, reports) {
        SCOPED_ARENA(scratch);
        perf_lines lines = lay_out(&scratch, report);

        each (line, lines) {
            const struct report_event *event = line->event;
            struct json_writer writer = {.out = out};

            put_object(&writer, NULL);
            if (options->timestamp > 0)
                put_double(&writer, "interval", options->timestamp, 12);
            if (event) {
                put_string(&writer, "counter-value", perf_value(&scratch, event, true));
                put_string(&writer, "unit", is_clock(event) ? "msec" : event->unit);
                put_string(&writer, "event", event->name);
            }
            put_string(&writer, "cgroup", perf_cgroup(&scratch, report));
            if (event) {
                put_u64(&writer, "event-runtime", event->count.running_ns);
                put_double(&writer, "pcnt-running", count_coverage(&event->count) * 100, 5);
            }
            if (line->metric) {
                put_double(&writer, "metric-value", line->metric->value, 9);
                put_string(&writer, "metric-unit", perf_metric_unit(&scratch, line->metric));
            }
            end_object(&writer);
            text_add(out, "\n");
        }
    }
}
