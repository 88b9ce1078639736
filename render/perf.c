/* The CSV and JSON of perf stat -x, and -j with -G. */
#include "base/clock.h"
#include "metrics/program.h"
#include "render/format.h"

#include <inttypes.h>

/* A line of perf's has an event, a metric, or both. */
struct perf_line {
    const struct number *event;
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

static bool is_clock(const struct number *event)
{
    return same(event->unit, "ns") && !starts_with(event->name, "duration_time");
}

static const char *perf_unit(const struct number *event)
{
    return is_clock(event) ? "msec" : event->unit;
}

/* perf has no way to mark a count as incomplete, so such a one is not given. */
static const char *perf_value(struct arena *arena, const struct number *event, bool in_json)
{
    if (event->status == STATUS_UNSUPPORTED || event->status == STATUS_DENIED)
        return "<not supported>";
    if (event->status > STATUS_SCALED)
        return "<not counted>";
    if (is_clock(event) || event->scale != 1)
        return arena_printf(arena, "%.*f", in_json ? 6 : 2, number_value(event) / (is_clock(event) ? MILLISECOND : 1));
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

static void add_event_cells(struct text *out, const struct report *report, const struct number *event,
                            const struct format_options *options)
{
    SCOPED_ARENA(scratch);
    const char *separator = options->separator ?: ",";

    text_printf(out, "%s%s", event ? perf_value(&scratch, event, false) : "", separator);
    csv_add_cell(out, event ? perf_unit(event) : NULL, separator);
    csv_add_cell(out, event ? event->name : NULL, separator);
    if (!options->omits_cgroup)
        csv_add_cell(out, event ? perf_cgroup(&scratch, report) : NULL, separator);
    if (report_is_mean(report))
        text_printf(out, "%s%s", event ? arena_printf(&scratch, "%.2f%%", event->spread * 100) : "", separator);
    if (event)
        text_printf(out, "%" PRIu64 "%s%.2f%s", event->count.running_ns, separator, count_coverage(&event->count) * 100,
                    separator);
    else
        text_printf(out, "%s%s", separator, separator);
}

void format_perf_csv(struct text *out, report_list reports, const struct format_options *options)
{
    const char *separator = options->separator ?: ",";

    each (report, reports) {
        SCOPED_ARENA(scratch);
        perf_lines lines = lay_out(&scratch, report);

        each (line, lines) {
            if (options->timestamp > 0)
                text_printf(out, "%.9f%s", options->timestamp, separator);
            if (report->only_cpu)
                csv_add_cell(out, report->only_cpu, separator);
            add_event_cells(out, report, line->event, options);
            text_printf(out, "%s%s", line->metric ? arena_printf(&scratch, "%.3f", line->metric->value) : "",
                        separator);
            /* The last cell is quoted like any other, but no separator follows it. */
            csv_add_cell(out, perf_metric_unit(&scratch, line->metric), separator);
            out->length -= strlen(separator);
            text_add(out, "\n");
        }
    }
}

void format_perf_json(struct text *out, report_list reports, const struct format_options *options)
{
    each (report, reports) {
        SCOPED_ARENA(scratch);
        perf_lines lines = lay_out(&scratch, report);

        each (line, lines) {
            const struct number *event = line->event;
            struct json_writer writer = {.out = out};

            put_object(&writer, NULL);
            if (options->timestamp > 0)
                put_double(&writer, "interval", options->timestamp, 12);
            if (report->only_cpu)
                put_string(&writer, "cpu", report->only_cpu + strcspn(report->only_cpu, "0123456789"));
            if (event) {
                put_string(&writer, "counter-value", perf_value(&scratch, event, true));
                put_string(&writer, "unit", perf_unit(event));
                put_string(&writer, "event", event->name);
            }
            if (!options->omits_cgroup)
                put_string(&writer, "cgroup", perf_cgroup(&scratch, report));
            if (event && report_is_mean(report))
                put_double(&writer, "variance", event->spread * 100, 4);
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
