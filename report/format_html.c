/* One page that needs nothing else: no script, no font, no request. */
#include "base/clock.h"
#include "report/columns.h"
#include "report/findings.h"
#include "report/format.h"
#include "report/own_part.h"
#include "report/repeats.h"

#include <math.h>

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<title>oci-perf</title><style>\n"
    ":root{color-scheme:light dark;--page:#f6f7f9;--card:#fff;--ink:#1c2330;--dim:#5d6878;--rule:#e1e5ea;"
    "--accent:#2563c9;--warn:#9a5b00}\n"
    "@media(prefers-color-scheme:dark){:root{--page:#12151a;--card:#1b2028;--ink:#e4e8ee;--dim:#98a3b3;"
    "--rule:#2d3541;--accent:#6ea8ff;--warn:#f0b45a}}\n"
    "body{margin:0 auto;max-width:68rem;padding:1.5rem;background:var(--page);color:var(--ink);"
    "font:15px/1.45 system-ui,sans-serif}\n"
    "section{background:var(--card);border:1px solid var(--rule);border-radius:8px;padding:1rem 1.25rem;"
    "margin:1rem 0;overflow-x:auto}\n"
    "h1{font-size:1.3rem;margin:0}h2{font-size:1.1rem;margin:0;overflow-wrap:anywhere}\n"
    "p,li,small{color:var(--dim);overflow-wrap:anywhere}p{margin:.15rem 0}ul{padding-left:1.1rem;margin:.75rem 0 0}\n"
    "table{border-collapse:collapse;width:100%;margin-top:.75rem}\n"
    "th,td{padding:.3rem .6rem;border-top:1px solid var(--rule);text-align:left}\n"
    "th{color:var(--dim);font-weight:600;border-top:0}a{color:var(--accent)}\n"
    ".n{text-align:right;font-variant-numeric:tabular-nums;white-space:nowrap}.dim{color:var(--dim)}"
    ".warn{color:var(--warn)}\n"
    ".bar{height:4px;margin-left:auto;background:var(--accent);border-radius:2px}\n"
    "svg{display:block;width:15rem;height:2rem}path{fill:var(--accent);fill-opacity:.25;stroke:var(--accent);"
    "vector-effect:non-scaling-stroke}\n"
    ".topdown{display:flex;height:1.6rem;margin:.75rem 0 .4rem;gap:2px;border-radius:4px;overflow:hidden}\n"
    "i{display:inline-block;width:.7rem;height:.7rem;margin:0 .3rem 0 0;border-radius:2px}p span{margin-right:1rem}\n"
    ".c0{background:#1b9e77}.c1{background:#d95f02}.c2{background:#7570b3}.c3{background:#e6ab02}\n"
    "</style></head><body>\n<h1>oci-perf</h1>\n";

static const char *escaped(struct arena *arena, const char *text)
{
    struct text safe = {.arena = arena};

    for (text = printable(arena, text); *text; text++) {
        if (strchr("<>&\"'", *text))
            text_printf(&safe, "&#%d;", *text);
        else
            text_append(&safe, text, 1);
    }
    return text_string(&safe);
}

static void add_timeline(struct arena *arena, struct text *out, const struct report *report,
                         const struct report_event *event)
{
    rate_list rates = event_rates(arena, report, event);
    double highest = 0;

    if (!rates.count)
        return;
    each (rate, rates)
        highest = MAX(highest, *rate);
    text_printf(out,
                "<svg viewBox=\"0 0 %zu 100\" preserveAspectRatio=\"none\" role=\"img\"><title>Peak: %s a "
                "second</title><path d=\"M0 100",
                rates.count, number_short(arena, highest));
    each (rate, rates)
        text_printf(out, "V%.0fh1", highest > 0 ? 99 - *rate / highest * 96 : 99);
    text_add(out, "V100Z\"/></svg>");
}

static void add_topdown(struct text *out, const struct report *report)
{
    static const char *const causes[][2] = {{"retiring", "Retiring"},
                                            {"bad_speculation", "Bad speculation"},
                                            {"frontend_bound", "Front-end bound"},
                                            {"backend_bound", "Back-end bound"}};
    double shares[LENGTH(causes)], rest = 100;

    for (size_t i = 0; i < LENGTH(causes); i++) {
        shares[i] = NAN;
        each (metric, report->metrics) {
            const char *name = metric->name + (starts_with(metric->name, "tma_")       ? 4
                                               : starts_with(metric->name, "topdown_") ? 8
                                                                                       : 0);

            if (isnan(shares[i]) && same(name, causes[i][0]) && status_has_value(metric->status))
                shares[i] = MAX(metric->value, 0);
        }
        if (isnan(rest -= shares[i]))
            return;
    }
    text_add(out, "<div class=\"topdown\" role=\"img\" aria-label=\"Top-down\">");
    for (size_t i = 0; i < LENGTH(causes); i++)
        text_printf(out, "<div class=\"c%zu\" style=\"flex:%.2f\"></div>", i, shares[i]);
    text_printf(out, "<div style=\"flex:%.2f\"></div></div><p>", MAX(rest, 0));
    for (size_t i = 0; i < LENGTH(causes); i++)
        text_printf(out, "<span><i class=\"c%zu\"></i>%s %.1f%%</span>", i, causes[i][1], shares[i]);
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

static void add_event(struct arena *arena, struct text *out, const struct report *report,
                      const struct report_event *event)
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
                    resource->count.value ? "" : " class=\"dim\"", resource->name, resource_shown(arena, resource),
                    resource->status ? status_name(resource->status) : "");
        add_timeline(arena, &rows, report, resource);
        text_printf(&rows, "</td><td class=\"dim\">%s</td></tr>\n",
                    escaped(arena, resource_types[resource - report->resources.items].description));
    }
    if (rows.length)
        text_printf(out,
                    "<table><tr><th>Resource</th><th class=\"n\">Total</th><th>Rate</th><th></th></tr>\n%s</table>",
                    rows.bytes);
    if (limits)
        text_printf(out, "<p>Limits: %s</p>\n", escaped(arena, limits));
}

static void add_attribution(struct arena *arena, struct text *out, const struct attribution *attribution)
{
    const char *row = "<tr><td>%s</td><td class=\"n\">%s</td></tr>\n";

    if (!attribution->commands.count && !attribution->waits.count)
        return;
    text_add(out, "<table><tr><th>Command</th><th class=\"n\">CPU time</th></tr>\n");
    each (command, attribution->commands)
        text_printf(out, row, escaped(arena, command->name), duration_format(arena, command->cpu_ns));
    text_add(out, "</table><table><tr><th>Waited for a CPU behind</th><th class=\"n\">Time</th></tr>\n");
    each (wait, attribution->waits)
        text_printf(out, row, escaped(arena, wait_shown(arena, wait)), duration_format(arena, wait->wait_ns));
    text_add(out, "</table>");
}

static void add_report(struct text *out, const struct report *report, ptrdiff_t number)
{
    SCOPED_ARENA(arena);
    strings remarks = report_remarks(&arena, report);
    finding_list findings = findings_of(&arena, report);
    const struct container *container = &report->container;

    text_printf(out, "<section id=\"r%td\"><h2>%s</h2>\n<p>%s", number, escaped(&arena, report_title(&arena, report)),
                escaped(&arena, container->image));
    if (container->pod.name)
        text_printf(out, " in pod %s/%s", escaped(&arena, container->pod.namespace),
                    escaped(&arena, container->pod.name));
    if (container->pod.workload && *container->id)
        text_printf(out, " of %s", escaped(&arena, container->pod.workload));
    text_printf(out, " %s</p>\n", ending_shown(&arena, report));
    each (finding, findings)
        text_printf(out, "<p class=\"warn\"><b>%s</b></p>\n", escaped(&arena, finding->message));
    text_printf(out, "<p>%s</p>\n", escaped(&arena, run_summary(&arena, report)));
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
    add_attribution(&arena, out, &report->attribution);
    text_add(out, "<ul>");
    each (remark, remarks)
        text_printf(out, "<li>%s</li>", escaped(&arena, *remark));
    text_add(out, "</ul></section>\n");
}

static struct sample value_in(struct report *report, const char *name)
{
    return sample_of((report_list){report, 1}, name);
}

static void add_comparison(struct text *out, report_list reports)
{
    SCOPED_ARENA(arena);
    strings names = {0};

    each (report, reports)
        each (metric, report->metrics)
            if (status_has_value(metric->status) && !strings_contain(names, metric_label(&arena, metric)))
                *PUSH(&arena, &names) = metric_label(&arena, metric);
    each (report, reports)
        each (event, report->events)
            if (status_has_value(event->status) && names.count < 6 && !strings_contain(names, event->name))
                *PUSH(&arena, &names) = event->name;

    double *highest = NEW(&arena, double, names.count);
    text_add(out, "<section><h2>Comparison</h2><table><tr><th>Container</th><th class=\"n\">Duration</th>");
    for (size_t i = 0; i < names.count; i++) {
        text_printf(out, "<th class=\"n\">%s</th>", escaped(&arena, names.items[i]));
        each (report, reports)
            highest[i] = fmax(highest[i], value_in(report, names.items[i]).mean);
    }
    each (report, reports) {
        text_printf(
            out, "</tr>\n<tr><td><a href=\"#r%td\">%s</a> <span class=\"warn\">%s</span></td><td class=\"n\">%s</td>",
            report - reports.items, escaped(&arena, shorten(&arena, report_title(&arena, report), 40)),
            report->outcome ? outcome_name(report->outcome) : "", duration_format(&arena, report->duration_ns));
        for (size_t i = 0; i < names.count; i++) {
            struct sample value = value_in(report, names.items[i]);

            if (status_has_value(value.status))
                text_printf(out, "<td class=\"n\">%s%s %s<div class=\"bar\" style=\"width:%.0f%%\"></div></td>",
                            value.status ? "~" : "", number_rounded(&arena, value.mean), escaped(&arena, value.unit),
                            highest[i] > 0 ? MAX(value.mean, 0) / highest[i] * 100 : 0);
            else
                text_add(out, "<td class=\"n dim\">&ndash;</td>");
        }
    }
    text_add(out, "</tr></table></section>\n");
}

void format_html(struct text *out, report_list reports, const struct format_options *options)
{
    SCOPED_ARENA(scratch);

    if (!options->with_setup && reports_have_own_part(reports))
        reports = reports_own_part(&scratch, reports);
    text_add(out, head);
    if (reports.count > 1)
        add_comparison(out, reports);
    each (report, reports)
        add_report(out, report, report - reports.items);
    text_add(out, "</body></html>\n");
}
