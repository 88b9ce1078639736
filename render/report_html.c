/* One report, as a section of an HTML page. */
#include "analysis/without_setup.h"
#include "base/clock.h"
#include "model/stacks.h"
#include "render/format.h"
#include "render/function_cells.h"
#include "render/html.h"
#include "render/wording.h"

#include <math.h>

static const char *rate_shown(struct arena *arena, const struct number *event, double rate)
{
    if (same(event->unit, "ns"))
        return arena_printf(arena, "%.3g s", rate / SECOND);
    return same(event->unit, "bytes") ? bytes_format(arena, rate) : number_short(arena, rate * event->scale);
}

static void add_timeline(struct arena *arena, struct text *out, const struct report *report, const struct number *event)
{
    rate_list rates = event_rates(arena, report, event);
    double highest = 0;

    each (rate, rates)
        highest = MAX(highest, *rate);
    if (highest == 0)
        return;
    text_printf(out,
                "<div class=\"timeline\"><svg viewBox=\"0 0 %zu 100\" preserveAspectRatio=\"none\" role=\"img\">"
                "<path d=\"M0 100",
                rates.count);
    each (rate, rates)
        text_printf(out, "V%.0fh1", 99 - *rate / highest * 96);
    text_printf(
        out,
        "V100Z\"/></svg><div class=\"scale\"><span>0</span><span>top: %s a second</span><span>%s</span></div></div>",
        rate_shown(arena, event, highest), duration_format(arena, report_whole_duration_ns(report)));
}

static void add_topdown(struct text *out, const struct report *report)
{
    static const char *const causes[] = {"retiring", "bad_speculation", "frontend_bound", "backend_bound"};
    const char *names[LENGTH(causes)];
    double shares[LENGTH(causes)], rest = 100;

    for (size_t i = 0; i < LENGTH(causes); i++) {
        shares[i] = NAN;
        each (metric, report->metrics) {
            const char *name = metric->name + (starts_with(metric->name, "tma_")       ? 4
                                               : starts_with(metric->name, "topdown_") ? 8
                                                                                       : 0);

            if (isnan(shares[i]) && same(name, causes[i]) && status_has_value(metric->status)) {
                shares[i] = MAX(metric->value, 0);
                names[i] = metric->name;
            }
        }
        if (isnan(rest -= shares[i]))
            return;
    }
    text_add(out, "<div class=\"stack topdown\" role=\"img\" aria-label=\"Top-down\">");
    for (size_t i = 0; i < LENGTH(causes); i++)
        text_printf(out, "<div class=\"c%zu\" style=\"flex:%.2f\"></div>", i, shares[i]);
    text_printf(out, "<div style=\"flex:%.2f\"></div></div><p>", MAX(rest, 0));
    for (size_t i = 0; i < LENGTH(causes); i++)
        text_printf(out, "<span><i class=\"c%zu\"></i>%s %.1f%%</span>", i, names[i], shares[i]);
    text_add(out, "</p>\n");
}

static void add_metrics(struct arena *arena, struct text *out, const struct report *report, ptrdiff_t home)
{
    each (metric, report->metrics)
        if (status_has_value(metric->status) && metric_home(report, metric) == home)
            text_printf(out, "<div><b>%s</b> %s <span class=\"dim\">%s</span> <span class=\"warn\">%s</span></div>",
                        number_rounded(arena, metric->value), escaped(arena, metric->unit),
                        escaped(arena, metric_label(arena, metric)), metric->status ? status_name(metric->status) : "");
}

static void add_event(struct arena *arena, struct text *out, const struct report *report, const struct number *event)
{
    const char *unit, *value = event_shown(arena, event, &unit);

    text_printf(out, "<tr%s><td>%s", status_has_value(event->status) ? "" : " class=\"dim\"",
                escaped(arena, event->name));
    if (event->group >= 0)
        text_printf(out, " <small>group %d</small>", event->group);
    text_printf(out, "</td><td class=\"n\">%s %s", escaped(arena, value), escaped(arena, unit));
    if (event->status == STATUS_SCALED || event->status == STATUS_INCOMPLETE)
        text_printf(out, "<div class=\"warn\">%s, %.1f%% counted</div>", status_name(event->status),
                    count_coverage(&event->count) * 100);
    text_add(out, "</td><td>");
    add_timeline(arena, out, report, event);
    text_add(out, "</td><td>");
    add_metrics(arena, out, report, event - report->events.items);
    text_add(out, "</td></tr>\n");
}

static void add_resources(struct arena *arena, struct text *out, const struct report *report)
{
    const char *limits = limits_shown(arena, &report->limits);
    struct text rows = {.arena = arena};

    each (resource, report->resources) {
        if (!status_has_value(resource->status))
            continue;
        text_printf(&rows, "<tr%s><td>%s</td><td class=\"n\">%s <span class=\"warn\">%s</span></td><td>",
                    resource->count.value ? "" : " class=\"dim\"", escaped(arena, resource->name),
                    escaped(arena, value_shown(arena, resource->count.value, resource->unit)),
                    resource->is_upper_bound ? "at most"
                    : resource->status       ? status_name(resource->status)
                                             : "");
        add_timeline(arena, &rows, report, resource);
        text_printf(&rows, "</td><td class=\"dim\">%s</td></tr>\n", escaped(arena, resource->description));
    }
    if (rows.length)
        text_printf(out,
                    "<table><tr><th>Resource</th><th class=\"n\">Total</th><th>Rate</th><th></th></tr>\n%s</table>",
                    rows.bytes);
    if (limits)
        text_printf(out, "<p>Limits: %s</p>\n", escaped(arena, limits));
    if (requests_shown(arena, &report->requests))
        text_printf(out, "<p>Requests: %s</p>\n", escaped(arena, requests_shown(arena, &report->requests)));
}

static void add_table(struct arena *arena, struct text *out, const struct table *table)
{
    const struct table ranked = table_ranked(arena, table);

    if (!table_total(table) || !status_has_value(table->status) || table->type.has_stacks)
        return;
    text_printf(out, "<table><tr><th colspan=\"2\">%s</th></tr>\n", escaped(arena, table_heading(arena, table)));
    each (row, ranked.rows)
        text_printf(out, "<tr><td>%s</td><td class=\"n\">%s</td></tr>\n",
                    escaped(arena, table_label(arena, table, row)),
                    escaped(arena, value_shown(arena, row->value, table->type.unit)));
    text_add(out, "</table>");
}

static void add_stacks(struct arena *arena, struct text *out, table_list tables)
{
    const struct columns functions = function_cells(arena, tables);

    if (!functions.rows.count)
        return;
    html_add_flame_graph(out, NULL, tables_main_stacks(tables), NULL);
    html_add_table(out, &functions);
}

void html_add_report(struct text *out, const struct report *report, size_t number, const char *heading)
{
    SCOPED_ARENA(arena);
    strings remarks = report_remarks(&arena, report);
    styled_list statements = run_statements(&arena, report);
    const struct container *container = &report->container;

    text_printf(out, "<section id=\"r%zu\"><h2>%s</h2>\n<p>", number,
                escaped(&arena, heading ?: report_title(&arena, report)));
    if (heading)
        text_printf(out, "%s, ", escaped(&arena, report_title(&arena, report)));
    text_add(out, escaped(&arena, container->image));
    if (container->pod.name)
        text_printf(out, " in pod %s/%s", escaped(&arena, container->pod.namespace),
                    escaped(&arena, container_pod_title(container)));
    if (container->pod.workload && *container->id)
        text_printf(out, " of %s", escaped(&arena, container->pod.workload));
    text_printf(out, "%s%s</p>\n", report->outcome == OUTCOME_SKIPPED ? "" : " &middot; ",
                ending_shown(&arena, report, " &middot; "));
    each (statement, statements)
        text_printf(out, statement->style == STYLE_PLAIN ? "<p>%s</p>\n" : "<p class=\"warn\"><b>%s</b></p>\n",
                    escaped(&arena, statement->text));
    text_printf(out, "<p>%s</p>\n", escaped(&arena, run_summary(&arena, report)));
    html_add_history(out, report);
    add_topdown(out, report);
    if (report->events.count)
        text_printf(out,
                    "<table><tr><th>Event</th><th class=\"n\">Count</th><th>Rate over %s</th><th>Metrics</th></tr>\n",
                    duration_format(&arena, report_whole_duration_ns(report)));
    each (event, report->events)
        if (event->status != STATUS_UNSUPPORTED)
            add_event(&arena, out, report, event);
    text_add(out, report->events.count ? "</table>" : "");
    add_metrics(&arena, out, report, -1);
    add_resources(&arena, out, report);
    add_stacks(&arena, out, report->tables);
    each (table, report->tables)
        add_table(&arena, out, table);
    html_add_list(out, remarks);
    text_add(out, "</section>\n");
}
