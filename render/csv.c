/* CSV for spreadsheets: one row for each number of each run. */
#include "analysis/findings.h"
#include "analysis/functions.h"
#include "base/clock.h"
#include "render/format.h"

#include <inttypes.h>

/* A spreadsheet runs a cell that starts like a formula, quoted or not; an apostrophe makes it text. */
void csv_add_cell(struct text *out, const char *text, const char *after)
{
    SCOPED_ARENA(scratch);

    text = printable(&scratch, text);
    bool quoted = strpbrk(text, ",;\"") || (*after && strstr(text, after));
    char first = text[strspn(text, " ")];
    text_add(out, quoted ? "\"" : "");
    text_add(out, first && strchr("=+-@", first) ? "'" : "");
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        text_append(out, text, (size_t)(quote - text));
        text_add(out, "\"\"");
    }
    text_add(out, text);
    text_add(out, quoted ? "\"" : "");
    text_add(out, after);
}

/* The cells of a row that follow those about its run. Any may be NULL. */
struct csv_row {
    const char *kind, *name, *value, *unit, *status, *percent_counted, *reason;
};

static const char *whole_number(struct arena *arena, uint64_t number)
{
    return arena_printf(arena, "%" PRIu64, number);
}

/* The rows of one run, which all start with the same cells. */
struct csv_rows {
    struct text *out;
    const char *start;
};

static const char *cells_of_run(struct arena *arena, const struct report *report)
{
    const struct container *container = &report->container;
    strings cells = STRINGS(container->id, container->name, container->image, container->pod.namespace,
                            container->pod.name, report->run_id, outcome_name(report->outcome),
                            time_format(arena, report->started), whole_number(arena, report->duration_ns));
    struct text text = {.arena = arena};

    each (cell, cells)
        csv_add_cell(&text, *cell, ",");
    return text.bytes;
}

static void add_row(const struct csv_rows *rows, struct csv_row row)
{
    struct text *out = rows->out;

    text_add(out, rows->start);
    csv_add_cell(out, row.kind, ",");
    csv_add_cell(out, row.name, ",");
    text_printf(out, "%s,", row.value ?: "");
    csv_add_cell(out, row.unit, ",");
    text_printf(out, "%s,%s,", row.status ?: "", row.percent_counted ?: "");
    csv_add_cell(out, row.reason, "\n");
}

static struct csv_row row_of_number(struct arena *arena, const char *kind, const struct number *number)
{
    struct csv_row row = {kind, number->name, NULL, number->unit, status_name(number->status), NULL, number->reason};

    if (status_has_value(number->status))
        row.value = number->scale == 1 ? whole_number(arena, number->count.value)
                                       : arena_printf(arena, "%.15g", number_value(number));
    return row;
}

static void add_counts(struct arena *arena, const struct csv_rows *rows, const struct report *report)
{
    each (event, report->events) {
        struct csv_row row = row_of_number(arena, "event", event);

        if (row.value)
            row.percent_counted = arena_printf(arena, "%.2f", count_coverage(&event->count) * 100);
        add_row(rows, row);
    }
    each (metric, report->metrics) {
        const char *value = status_has_value(metric->status) ? arena_printf(arena, "%.15g", metric->value) : NULL;

        add_row(rows, (struct csv_row){"metric", metric_label(arena, metric), value, metric->unit,
                                       status_name(metric->status), NULL, metric->reason});
    }
    each (resource, report->resources)
        add_row(rows, row_of_number(arena, "resource", resource));
}

static void add_setup(struct arena *arena, const struct csv_rows *rows, const struct report *report)
{
    if (!report->setup.is_known)
        return;
    add_row(rows, (struct csv_row){"setup", "duration_time", whole_number(arena, report->setup.value), "ns",
                                   .status = status_name(STATUS_COUNTED)});
    for (size_t i = 0; i < report_number_count(report); i++) {
        const struct number *event = report_number(report, i);
        struct number part = {event->name, event->unit, .scale = event->scale, .count.value = event->setup.value};

        part.status = event->setup.error ? STATUS_SCALED : STATUS_COUNTED;
        if (event->setup.is_known && status_has_value(event->status) && !starts_with(event->name, "duration_time"))
            add_row(rows, row_of_number(arena, "setup", &part));
    }
}

static void add_table(struct arena *arena, const struct csv_rows *rows, const struct table *table)
{
    const struct table ranked = table_ranked(arena, table);
    struct csv_row line = {table->type.row_name, .unit = table->type.unit, status_name(table->status),
                           .reason = table->reason};

    if (!status_has_value(table->status)) {
        add_row(rows, line);
        return;
    }
    each (row, ranked.rows) {
        line.name = table_label(arena, table, row);
        line.value = whole_number(arena, row->value);
        add_row(rows, line);
    }
}

static void add_circumstances(struct arena *arena, const struct csv_rows *rows, const struct report *report)
{
    const struct limits *limits = &report->limits;
    finding_list findings = findings_of(arena, report);

    each (label, report->labels)
        add_row(rows, (struct csv_row){"label", label->key, .reason = label->value});
    if (report->only_cpu)
        add_row(rows, (struct csv_row){"cpu", .name = report->only_cpu});
    if (report->exit.how != EXIT_NOT_KNOWN)
        add_row(rows, (struct csv_row){"exit", report->exit.how == EXIT_BY_CODE ? "code" : "signal",
                                       .value = whole_number(arena, report->exit.number)});
    if (limits->cpus > 0)
        add_row(rows, (struct csv_row){"limit", "cpus", .value = arena_printf(arena, "%.15g", limits->cpus)});
    if (limits->memory_bytes)
        add_row(rows,
                (struct csv_row){"limit", "memory_bytes", whole_number(arena, limits->memory_bytes), .unit = "bytes"});
    if (limits->pids)
        add_row(rows, (struct csv_row){"limit", "pids", .value = whole_number(arena, limits->pids)});
    each (table, report->tables) {
        const struct table functions = table->type.has_stacks ? functions_as_table(arena, table) : *table;

        add_table(arena, rows, &functions);
    }
    each (finding, findings)
        add_row(rows, (struct csv_row){"finding", cause_name(finding->cause), .reason = finding->message});
    each (incident, report->incidents.all)
        add_row(rows, (struct csv_row){"incident", cause_name(incident->cause),
                                       incident->time_ns ? whole_number(arena, incident->time_ns) : NULL, "ns",
                                       .reason = incident_shown(arena, report, incident)});
}

void format_csv(struct text *out, report_list reports, const struct format_options *options)
{
    if (!options->continued && !format_runs_before(options))
        text_add(out, "container_id,container,image,namespace,pod,run,outcome,started,duration_ns,kind,name,value,unit,"
                      "status,percent_counted,reason\n");
    each (report, reports) {
        SCOPED_ARENA(scratch);
        const struct csv_rows rows = {out, cells_of_run(&scratch, report)};

        if (report->reason)
            add_row(&rows, (struct csv_row){"run", .reason = report->reason});
        add_counts(&scratch, &rows, report);
        add_setup(&scratch, &rows, report);
        add_circumstances(&scratch, &rows, report);
    }
}
