#include "report/format.h"

#include "base/clock.h"
#include "metrics/program.h"
#include "report/codec.h"
#include "report/columns.h"

formatter *format_find(const char *name)
{
    static const struct {
        const char *name;
        formatter *write;
    } formats[] = {{"table", format_table},       {"json", format_json},
                   {"perf-csv", format_perf_csv}, {"perf-json", format_perf_json},
                   {"csv", format_csv},           {"prometheus", format_prometheus},
                   {"html", format_html}};

    for (size_t i = 0; i < LENGTH(formats); i++)
        if (same(name, formats[i].name))
            return formats[i].write;
    return NULL;
}

void format_json(struct text *out, report_list reports, const struct format_options *options)
{
    bool as_list = options->as_list || reports.count != 1;
    struct json_writer writer = {.out = out, .line_depth = 2 + (unsigned)as_list};

    if (as_list)
        put_array(&writer, NULL);
    each (report, reports)
        report_put(&writer, report);
    if (as_list)
        end_array(&writer);
}

ptrdiff_t metric_home(const struct report *report, const struct report_metric *metric)
{
    SCOPED_ARENA(scratch);
    indexes inputs = program_inputs(&scratch, metric->program);

    return inputs.count && inputs.items[0] < report->events.count ? (ptrdiff_t)inputs.items[0] : -1;
}

const char *event_shown(struct arena *arena, const struct report_event *event, const char **unit)
{
    bool is_clock = same(event->unit, "ns") && event->scale == 1;
    uint64_t hundredths = (event->count.value + 5000) / 10000;

    *unit = !status_has_value(event->status) ? "" : is_clock ? "ms" : event->unit;
    if (!status_has_value(event->status))
        return arena_printf(arena, "<%s>", status_name(event->status));
    if (is_clock)
        return arena_printf(arena, "%s.%02u", number_grouped(arena, hundredths / 100), (unsigned)(hundredths % 100));
    return event->scale == 1 ? number_grouped(arena, event->count.value) : number_rounded(arena, event_value(event));
}

const char *run_summary(struct arena *arena, const struct report *report)
{
    struct text summary = {.arena = arena};
    const char *started = time_format(arena, report->started);

    text_add(&summary, outcome_name(report->outcome));
    if (report->runs)
        text_printf(&summary, ", %s of %zu run%s", *report->run_id ? "mean" : "sum", report->runs,
                    report->runs == 1 ? "" : "s");
    if (report->outcome != OUTCOME_SKIPPED)
        text_printf(&summary, ", %s", duration_format(arena, report->duration_ns));
    if (report->profile)
        text_printf(&summary, ", profile %s", report->profile);
    if (report->backend && report->outcome != OUTCOME_SKIPPED)
        text_printf(&summary, ", %s backend", report->backend);
    text_printf(&summary, ", started %.10s %.8s UTC", started, started + 11);
    return summary.bytes;
}

void remarks_add(struct arena *arena, remark_list *causes, const char *reason, const char *name)
{
    struct remark *found = NULL;

    each (cause, *causes)
        found = same(cause->reason, reason) ? cause : found;
    found = found ?: PUSH(arena, causes);
    found->reason = reason;
    if (!strings_contain(found->names, name))
        *PUSH(arena, &found->names) = name;
}

strings report_remarks(struct arena *arena, const struct report *report)
{
    remark_list causes = {0};
    strings remarks = {0};

    if (report->reason)
        *PUSH(arena, &remarks) = arena_printf(arena, "%s: %s", outcome_name(report->outcome), report->reason);
    each (event, report->events)
        if (event->reason)
            remarks_add(arena, &causes, event->reason, event->name);
    each (metric, report->metrics)
        if (metric->reason)
            remarks_add(arena, &causes, metric->reason, metric_label(arena, metric));
    each (cause, causes)
        if (!report->reason || !strstr(report->reason, cause->reason))
            *PUSH(arena, &remarks) = arena_printf(arena, "%s: %s", join(arena, cause->names, ", "), cause->reason);
    if (report->exit_status)
        *PUSH(arena, &remarks) = arena_printf(arena, "the container failed, with exit status %u", report->exit_status);
    each (note, report->notes)
        *PUSH(arena, &remarks) = *note;
    return remarks;
}

rate_list event_rates(struct arena *arena, const struct report *report, const struct report_event *event)
{
    uint64_t step = report->timeline.step_ns;
    size_t points = timeline_points(step, report->duration_ns);
    rate_list rates = {0};

    if (!event->points || !status_has_value(event->status) || report->timeline.readings < 2 || points < 3)
        return rates;
    /* A sliver of a last step would turn the container's exit into a spike; it joins the step before. */
    bool sliver = timeline_seconds(step, report->duration_ns, points - 1) < (double)step / SECOND / 2;
    for (size_t i = 0; i < points - sliver; i++) {
        bool joined = sliver && i == points - 2;

        *PUSH(arena, &rates) = (event->points[i] + (joined ? event->points[i + 1] : 0)) /
                               (timeline_seconds(step, report->duration_ns, i) +
                                (joined ? timeline_seconds(step, report->duration_ns, i + 1) : 0));
    }
    return rates;
}
