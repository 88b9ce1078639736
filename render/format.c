#include "render/format.h"

#include "analysis/own_part.h"
#include "analysis/stalls.h"
#include "base/clock.h"
#include "metrics/program.h"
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

const char *resource_shown(struct arena *arena, const struct number *resource)
{
    if (same(resource->unit, "ns"))
        return resource->count.value ? duration_format(arena, resource->count.value) : "0";
    if (same(resource->unit, "bytes"))
        return resource->count.value ? bytes_format(arena, (double)resource->count.value) : "0";
    return number_grouped(arena, resource->count.value);
}

const char *wait_shown(struct arena *arena, const struct cpu_wait *wait)
{
    static const char *const parties[] = {[BEHIND_CONTAINER] = "other containers",
                                          [BEHIND_SELF] = "its own threads",
                                          [BEHIND_HOST] = "the host",
                                          [BEHIND_LIMIT] = "its CPU limit"};

    if (wait->name)
        return arena_printf(arena, "container %s", shorten(arena, wait->name, 64));
    return wait->id ? arena_printf(arena, "container %.12s", wait->id) : parties[wait->behind];
}

const char *setup_shown(struct arena *arena, const struct report *report)
{
    enum { MOST_EVENTS = 3 };
    strings parts = {0};

    if (!report->setup.is_known)
        return NULL;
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
                        report->is_own_part ? "left out above" : "included above", join(arena, parts, ", "));
}

const char *failure_shown(struct arena *arena, const struct report *report)
{
    if (report->exit.how == EXIT_BY_SIGNAL)
        return arena_printf(arena, "signal %u", report->exit.number);
    if (report->sum.failed)
        return "an error among those that it sums";
    return arena_printf(arena, "exit status %u%s", report->exit.number ?: report->exit_status,
                        report_has_failed_command(report) ? " of the command that \"stat\" ran" : "");
}

const char *unfinished_shown(struct arena *arena, const struct report *report)
{
    if (resource_value(report, RESOURCE_OOM_KILLS))
        return "ran out of memory, and had a process OOM-killed";
    if (report->never_started)
        return "never started its program";
    if (report_has_nonzero_exit(report))
        return arena_printf(arena, "%s, with %s",
                            report_has_failed(report)                ? "failed"
                            : report->exit.stopper == STOPPER_ENGINE ? "was stopped by its engine"
                                                                     : "ended",
                            failure_shown(arena, report));
    if (report->outcome == OUTCOME_RUNNING)
        return "has not ended yet";
    if (report->outcome != OUTCOME_COMPLETE)
        return arena_printf(arena, "is %s: %s", outcome_name(report->outcome), report->reason ?: "");
    return "was interrupted";
}

const char *ending_shown(struct arena *arena, const struct report *report, const char *separator)
{
    const char *exit = exit_format(arena, report);

    if (report->outcome == OUTCOME_SKIPPED)
        return "";
    return arena_printf(arena, "%s%s%s", exit ?: "", exit ? separator : "",
                        duration_format(arena, report->duration_ns));
}

const char *run_summary(struct arena *arena, const struct report *report)
{
    struct text summary = {.arena = arena};
    const char *started = time_format(arena, report->started);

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
    text_printf(&summary, ", started %.10s %.8s UTC", started, started + 11);
    return summary.bytes;
}

void remarks_add(struct arena *arena, remark_list *remarks, const char *name, enum status status, const char *reason)
{
    struct remark *found = NULL;

    if (!reason)
        return;
    each (remark, *remarks)
        if (same(remark->reason, reason))
            found = remark;
    if (!found) {
        found = PUSH(arena, remarks);
        *found = (struct remark){.reason = reason, .is_unsupported = true};
    }
    found->is_unsupported &= status == STATUS_UNSUPPORTED;
    if (!strings_contain(found->names, name))
        *PUSH(arena, &found->names) = name;
}

const char *remark_shown(struct arena *arena, const struct remark *remark)
{
    enum { LONGEST_LINE = 100 };
    const char *line = arena_printf(arena, "%s: %s", join(arena, remark->names, ", "), remark->reason);

    for (strings named = remark->names; remark->is_unsupported && strlen(line) > LONGEST_LINE && named.count > 1;) {
        named.count = MIN(named.count - 1, 8);
        if (named.count + 1 < remark->names.count)
            line = arena_printf(arena, "%s and %zu more: %s", join(arena, named, ", "),
                                remark->names.count - named.count, remark->reason);
    }
    return line;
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
    remarks_add(arena, &by_reason, "attribution", report->attribution.status, report->attribution.reason);
    each (remark, by_reason)
        if (!report->reason || !strstr(report->reason, remark->reason))
            *PUSH(arena, &lines) = remark_shown(arena, remark);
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
