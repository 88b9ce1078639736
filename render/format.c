#include "render/format.h"

#include "analysis/stalls.h"
#include "analysis/without_setup.h"
#include "base/clock.h"
#include "metrics/program.h"
#include "model/ending.h"
#include "model/stacks.h"
#include "render/columns.h"
#include "store/codec.h"

void format_drain(struct text *out, const struct format_options *options)
{
    enum { WORTH_WRITING = 64 << 10 };

    if (options->stream && out->length >= WORTH_WRITING)
        options->stream->drain(options->stream->context, out);
}

void format_json(struct text *out, report_list reports, const struct format_options *options)
{
    bool is_begun = format_runs_before(options);
    bool as_list = options->as_list || reports.count != 1 || is_begun || format_goes_on(options);
    struct json_writer writer = {out, .line_depth = 2 + (unsigned)as_list, .depth = is_begun, .after_value = is_begun};

    if (as_list && !is_begun)
        put_array(&writer, NULL);
    each (report, reports)
        report_put(&writer, report);
    if (as_list && !format_goes_on(options))
        end_array(&writer);
}

ptrdiff_t metric_home(const struct report *report, const struct report_metric *metric)
{
    SCOPED_ARENA(scratch);
    indexes inputs = program_inputs(&scratch, metric->program);

    return inputs.count && inputs.items[0] < report->events.count ? (ptrdiff_t)inputs.items[0] : -1;
}

const char *event_shown(struct arena *arena, const struct number *event, const char **unit)
{
    bool is_clock = same(event->unit, "ns") && event->scale == 1;
    uint64_t hundredths = (event->count.value + 5000) / 10000;

    *unit = !status_has_value(event->status) ? "" : is_clock ? "ms" : event->unit;
    if (!status_has_value(event->status))
        return arena_printf(arena, "<%s>", status_name(event->status));
    if (is_clock)
        return arena_printf(arena, "%s.%02u", number_grouped(arena, hundredths / 100), (unsigned)(hundredths % 100));
    return event->scale == 1 ? number_grouped(arena, event->count.value) : number_rounded(arena, number_value(event));
}

const char *value_shown(struct arena *arena, uint64_t value, const char *unit)
{
    if (value && same(unit, "ns"))
        return duration_format(arena, value);
    if (value && same(unit, "bytes"))
        return bytes_format(arena, (double)value);
    return arena_printf(arena, "%s%s%s", number_grouped(arena, value), value && *unit ? " " : "", value ? unit : "");
}

const char *table_heading(struct arena *arena, const struct table *table)
{
    return arena_printf(arena, "%s (%s in all%s)", table->type.title,
                        value_shown(arena, table_total(table), table->type.unit),
                        table->status == STATUS_SCALED ? ", estimate"
                        : table->status                ? ", incomplete"
                                                       : "");
}

const char *except_from_tables(struct arena *arena, const struct report *report)
{
    strings names = {0};

    each (table, report->tables)
        if (status_has_value(table->status) && !table->type.is_from_recorder &&
            !strings_contain(names, table_feature(&table->type)))
            *PUSH(arena, &names) = table_feature(&table->type);
    return names.count ? arena_printf(arena, ", except from %s", join(arena, names, " and ")) : "";
}

static const char *setup_shown(struct arena *arena, const struct report *report)
{
    enum { MOST_EVENTS = 3 };
    strings parts = {0};

    *PUSH(arena, &parts) = duration_format(arena, report->setup.value);
    each (event, report->events) {
        struct number part = *event;
        bool is_time = same(event->unit, "ns");
        const char *unit;

        if (!status_has_value(event->status) || !event->setup.is_known || is_time || parts.count > MOST_EVENTS)
            continue;
        part.count.value = event->setup.value;
        if (part.count.value)
            *PUSH(arena, &parts) =
                arena_printf(arena, "%s%s %s", event->setup.error > part.count.value / 100 ? "~" : "",
                             event_shown(arena, &part, &unit), event->name);
    }
    return arena_printf(arena, "the runtime's set-up, %s: %s",
                        report->excludes_setup
                            ? arena_printf(arena, "left out above%s", except_from_tables(arena, report))
                            : "included above",
                        join(arena, parts, ", "));
}

const char *ending_shown(struct arena *arena, const struct report *report, const char *separator)
{
    const char *exit = exit_format(arena, report);

    if (report->outcome == OUTCOME_SKIPPED)
        return "";
    return arena_printf(arena, "%s%s%s", exit ?: "", exit ? separator : "",
                        duration_format(arena, report->duration_ns));
}

const char *time_shown(struct arena *arena, uint64_t time, bool with_seconds)
{
    const char *full = time_format(arena, time);

    return arena_printf(arena, "%.10s %.*s", full, with_seconds ? 8 : 5, full + 11);
}

const char *time_of_day_shown(struct arena *arena, uint64_t time, uint64_t today)
{
    const char *full = time_shown(arena, time, true);

    return time / DAY == today / DAY ? full + strlen("2026-01-31 ") : full;
}

const char *window_shown(struct arena *arena, const struct report *window)
{
    return arena_printf(arena, "%s to %s UTC", time_shown(arena, window->started, true),
                        time_of_day_shown(arena, window->ended, window->started));
}

const char *incident_shown(struct arena *arena, const struct report *report, const struct incident *incident)
{
    const char *started = time_of_day_shown(arena, incident->started, report->ended);
    const char *message =
        incident->container ? arena_printf(arena, "%s: %s", incident->container, incident->message) : incident->message;

    if (incident->goes_on)
        return arena_printf(arena, "%s UTC until now    %s", started, message);
    if (incident->started / SECOND == incident->ended / SECOND)
        return arena_printf(arena, "%s UTC              %s", started, message);
    return arena_printf(arena, "%s to %s UTC  %s", started,
                        time_of_day_shown(arena, incident->ended, incident->started), message);
}

const char *run_summary(struct arena *arena, const struct report *report)
{
    struct text summary = {.arena = arena};

    text_add(&summary, outcome_name(report->outcome));
    if (report->exit.stopper == STOPPER_ENGINE)
        text_add(&summary, ", stopped by its engine");
    if (report->runs)
        text_printf(&summary, ", %s of %zu run%s", *report->run_id ? "mean" : "sum", report->runs,
                    report->runs == 1 ? "" : "s");
    if (report->profile)
        text_printf(&summary, ", profile %s", report->profile);
    if (report->backend && report->outcome != OUTCOME_SKIPPED)
        text_printf(&summary, ", %s backend", report->backend);
    each (label, report->labels)
        text_printf(&summary, ", %s=%s", label->key, label->value);
    if (report->is_window)
        text_printf(&summary, ", only the window from %s", window_shown(arena, report));
    else
        text_printf(&summary, ", started %s UTC", time_shown(arena, report->started, true));
    return summary.bytes;
}

const char *machine_limit_of(const char *reason)
{
    if (starts_with(reason ?: "", "this machine exposes no hardware PMU"))
        return "no PMU";
    return starts_with(reason ?: "", "cgroup v1 ") ? "cgroup v1" : NULL;
}

void remarks_add(struct arena *arena, remark_list *remarks, const char *name, enum status status, const char *reason)
{
    const char *limit = machine_limit_of(reason);
    struct remark *found = NULL;

    if (!reason)
        return;
    each (remark, *remarks)
        if (limit ? remark->machine_limits.count : same(remark->reason, reason))
            found = remark;
    found = found ?: PUSH(arena, remarks);
    found->reason = found->reason ?: reason;
    found->names_all |= status != STATUS_UNSUPPORTED;
    if (limit && !strings_contain(found->machine_limits, limit))
        *PUSH(arena, &found->machine_limits) = limit;
    if (!strings_contain(found->names, name))
        *PUSH(arena, &found->names) = name;
}

const char *remark_shown(struct arena *arena, const char *prefix, const struct remark *remark)
{
    enum { LONGEST_LINE = 100 };
    const char *first = remark->names.items[0], *all = join(arena, remark->names, ", ");
    const char *brief =
        remark->names.count > 2 ? arena_printf(arena, "%s and %zu more", first, remark->names.count - 1) : all;

    if (remark->machine_limits.count)
        return arena_printf(arena, "%s: %s %s missing or too low; see \"oci-perf doctor\"",
                            join(arena, remark->machine_limits, ", "), brief, remark->names.count > 1 ? "are" : "is");
    return arena_printf(arena, "%s%s: %s", prefix,
                        remark->names_all || strlen(all) + strlen(remark->reason) < LONGEST_LINE ? all : brief,
                        remark->reason);
}

strings report_remarks(struct arena *arena, const struct report *report)
{
    unsigned signal = report_unexplained_signal(report);
    remark_list by_reason = {0};
    strings lines = {0};

    if (report->reason)
        *PUSH(arena, &lines) = arena_printf(arena, "%s: %s", outcome_name(report->outcome), report->reason);
    if (signal)
        *PUSH(arena, &lines) =
            arena_printf(arena, "%s signal %u (%s); whether its engine sent that, to stop it, is not known",
                         report->exit.how == EXIT_BY_SIGNAL ? "it was ended by" : "its exit code stands for", signal,
                         strsignal((int)signal));
    if (report->setup.is_known)
        *PUSH(arena, &lines) = setup_shown(arena, report);
    else if (report->excludes_setup)
        *PUSH(arena, &lines) =
            arena_printf(arena, "the runtime's set-up is left out of each run in which it is known%s",
                         except_from_tables(arena, report));
    if (stolen_ns(report) > 0)
        *PUSH(arena, &lines) = arena_printf(
            arena, "task-clock includes about %s of steal time, in which the hypervisor or interrupts had the CPU",
            duration_format(arena, count_round(stolen_ns(report))));
    each (event, report->events)
        remarks_add(arena, &by_reason, event->name, event->status, event->reason);
    each (metric, report->metrics)
        remarks_add(arena, &by_reason, metric_label(arena, metric), metric->status, metric->reason);
    each (resource, report->resources)
        if (report->outcome != OUTCOME_SKIPPED)
            remarks_add(arena, &by_reason, resource->name, resource->status, resource->reason);
    each (table, report->tables)
        remarks_add(arena, &by_reason, table_feature(&table->type), table->status, table->reason);
    if (report->duration_ns >= HISTORY_RING_SECONDS(0) * SECOND)
        remarks_add(arena, &by_reason, "incidents", STATUS_UNSUPPORTED, report->incidents.reason);
    each (table, report->stack_rounds.tables)
        if (table->status > STATUS_SCALED)
            remarks_add(arena, &by_reason, table_feature(&table->type), table->status, table->reason);
    if (tables_main_stacks(report->stack_rounds.tables))
        *PUSH(arena, &lines) = arena_printf(
            arena, "the functions are the mean of %zu extra runs of this job, which no other number includes",
            report->stack_rounds.count);
    each (remark, by_reason)
        if (!report->reason || !strstr(report->reason, remark->reason))
            *PUSH(arena, &lines) = remark_shown(arena, "", remark);
    each (note, report->notes)
        *PUSH(arena, &lines) = *note;
    return lines;
}

rate_list event_rates(struct arena *arena, const struct report *report, const struct number *event)
{
    uint64_t step = report->timeline.step_ns, duration_ns = report_whole_duration_ns(report);
    size_t points = timeline_points(step, duration_ns);
    rate_list rates = {0};

    if (!event->points || !status_has_value(event->status) || report->timeline.readings < 2 || points < 3)
        return rates;
    /* A sliver of a last step would turn the container's exit into a spike; it joins the step before. */
    bool sliver = timeline_seconds(step, duration_ns, points - 1) < (double)step / SECOND / 2;
    for (size_t i = 0; i < points - sliver; i++) {
        bool joined = sliver && i == points - 2;

        *PUSH(arena, &rates) =
            (event->points[i] + (joined ? event->points[i + 1] : 0)) /
            (timeline_seconds(step, duration_ns, i) + (joined ? timeline_seconds(step, duration_ns, i + 1) : 0));
    }
    return rates;
}
