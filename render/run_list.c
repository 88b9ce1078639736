/* The table of "ls". It is printed in parts, with its heading again wherever a column has had to widen. */

#include "analysis/findings.h"
#include "analysis/repeats.h"
#include "analysis/without_setup.h"
#include "base/clock.h"
#include "model/ending.h"
#include "render/columns.h"
#include "render/formats.h"

enum { LONGEST_NAME = 64 };

const char *const run_list_numbers[] = {"task-clock", "task-clock:u", "ipc", "ipc:u", NULL};

static const char *number_cell(struct arena *arena, const struct report *report, const char *name)
{
    struct sample value = sample_of_run(report, name);

    if (!status_has_value(value.status))
        value = sample_of_run(report, arena_printf(arena, "%s:u", name));
    if (!status_has_value(value.status))
        return "-";
    return arena_printf(arena, "%s%s", value.status ? "~" : "",
                        same(value.unit, "ns") ? duration_format(arena, (uint64_t)value.mean)
                                               : number_short(arena, value.mean));
}

static const char *cpus_cell(struct arena *arena, const struct report *report)
{
    const struct cpus_now now = report_cpus_now(report);

    return now.is_known ? arena_printf(arena, "%s%.2f", now.is_estimate ? "~" : "", now.cpus) : "-";
}

static const char *exit_cell(struct arena *arena, const struct report *report)
{
    const char *exit = exit_format(arena, report) ?: "-";

    if (report->exit.stopper == STOPPER_ENGINE && exit_is_nonzero(report->exit) && !report->never_started)
        return "stopped";
    return starts_with(exit, "exit ") ? exit + strlen("exit ") : exit;
}

static const char *causes_of(struct arena *arena, const struct report *report, bool is_sum)
{
    finding_list findings = is_sum ? (finding_list){0} : findings_of(arena, report);
    strings causes = {0}, past = {0};

    each (finding, findings)
        *PUSH(arena, finding->tense == TENSE_PAST ? &past : &causes) = cause_name(finding->cause);
    for (size_t i = 0; is_sum && i < report->incidents.now.count; i++)
        *PUSH(arena, &causes) = cause_name(report->incidents.now.items[i].cause);
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (report->sum.causes & 1U << cause && !strings_contain(causes, cause_name(cause)))
            *PUSH(arena, report->incidents.knows_now ? &past : &causes) = cause_name(cause);
    each (incident, report->incidents.all)
        if (!strings_contain(causes, cause_name(incident->cause)) &&
            !strings_contain(past, cause_name(incident->cause)))
            *PUSH(arena, &past) = cause_name(incident->cause);

    const char *present = causes.count ? join(arena, causes, ",") : "-";
    if (!past.count)
        return present;
    return arena_printf(arena, "%s (%s: %s)", present,
                        report->outcome == OUTCOME_RUNNING || report->incidents.knows_now ? "earlier" : "at times",
                        join(arena, past, ","));
}

static const char *id_cell(struct arena *arena, const struct report *report)
{
    const struct container *container = &report->container;

    if (container->name || report_title(arena, report) != container->id)
        return arena_strndup(arena, container->id, 12);
    return shorten(arena, container->id, LONGEST_NAME);
}

static void add_row(struct columns *columns, const struct report *whole, const struct format_options *options)
{
    static const enum style by_outcome[] = {STYLE_PLAIN, STYLE_GOOD, STYLE_WARNING, STYLE_BAD};
    SCOPED_ARENA(scratch);
    const struct report shown = options->with_setup ? *whole : report_without_setup(&scratch, whole), *report = &shown;
    const struct container *container = &report->container;
    const char *pod = arena_printf(&scratch, "%s%s%s", container->pod.namespace ?: "",
                                   container->pod.namespace ? "/" : "", container_pod_title(container) ?: "-");

    if (options->of_sums)
        columns_line(columns, STYLE_PLAIN, container->name, number_grouped(&scratch, report->runs), "", "", "", NULL);
    else
        columns_line(columns, STYLE_PLAIN, id_cell(&scratch, report), "",
                     shorten(&scratch, container->name ?: "-", LONGEST_NAME),
                     shorten(&scratch, container->image ?: "-", LONGEST_NAME),
                     options->stream->has_pods ? shorten(&scratch, pod, LONGEST_NAME) : "", NULL);
    columns_add(columns, STYLE_PLAIN, options->of_cluster && !options->of_sums ? report->host.name : "");
    columns_add(columns, STYLE_PLAIN, arena_strndup(&scratch, report->run_id, 8));
    columns_add(columns, STYLE_PLAIN, time_shown(&scratch, report->started, true));
    columns_add(columns, by_outcome[report->outcome], outcome_name(report->outcome));
    columns_add(columns, STYLE_PLAIN,
                report->outcome == OUTCOME_SKIPPED ? "-" : duration_format(&scratch, report->duration_ns));
    columns_add(columns, STYLE_PLAIN, number_cell(&scratch, report, "task-clock"));
    columns_add(columns, STYLE_PLAIN, options->of_cluster ? cpus_cell(&scratch, report) : "");
    columns_add(columns, STYLE_PLAIN, number_cell(&scratch, report, "ipc"));
    columns_add(columns, STYLE_PLAIN, options->of_sums ? "" : exit_cell(&scratch, report));
    columns_add(columns, STYLE_WARNING, causes_of(&scratch, report, options->of_sums));
}

static void format_list(struct text *out, report_list reports, const struct format_options *options)
{
    SCOPED_ARENA(scratch);
    struct format_stream *stream = options->stream;
    struct columns columns = {.arena = &scratch, .alignment = "lrlllllllrrrrll", .colour = options->colour};
    bool sums = options->of_sums;

    each (report, reports)
        stream->has_pods |= report->container.pod.name && !sums;
    columns_line(&columns, STYLE_BOLD, sums ? "NAME" : "CONTAINER", sums ? "RUNS" : "", sums ? "" : "NAME",
                 sums ? "" : "IMAGE", stream->has_pods ? "POD" : "", options->of_cluster && !sums ? "NODE" : "",
                 sums ? "" : "RUN", "STARTED (UTC)", "OUTCOME", "DURATION", "CPU TIME",
                 options->of_cluster ? "CPUS" : "", "IPC", sums ? "" : "EXIT", "FINDINGS", NULL);
    each (report, reports)
        add_row(&columns, report, options);
    if (!columns_widen(&columns, stream->widths) && stream->runs_before) {
        columns.rows.items++;
        columns.rows.count--;
    }
    columns_render_in(&columns, stream->widths, "", out);
}

const struct format run_list_format = {.write = format_list};
