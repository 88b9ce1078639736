/* The table for a terminal. */
#include "report/columns.h"
#include "report/format.h"

enum { WRAP_AT = 100, SPARKLINE_WIDTH = 16 };

struct table {
    struct arena *arena;
    const struct report *report;
    struct columns columns;
};

static const char *sparkline(struct arena *arena, rate_list rates)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t stride = rates.count > SPARKLINE_WIDTH ? 2 : 1;
    struct text line = {.arena = arena};
    double highest = 0;

    for (size_t i = 0; i < rates.count; i += stride) {
        rates.items[i] = (rates.items[i] + rates.items[MIN(i + stride, rates.count) - 1]) / 2;
        highest = MAX(highest, rates.items[i]);
    }
    for (size_t i = 0; i < rates.count; i += stride)
        text_add(&line,
                 bars[highest > 0 && rates.items[i] <= highest ? (size_t)(rates.items[i] / highest * 7 + 0.5) : 0]);
    return text_string(&line);
}

static const char *spread(struct table *table, double relative_error)
{
    bool is_mean = table->report->runs > 1 && *table->report->run_id;

    return is_mean ? arena_printf(table->arena, "± %.2f%%", relative_error * 100) : "";
}

static void add_event_cells(struct table *table, const struct report_event *event, const char *bracket)
{
    bool has_value = status_has_value(event->status);
    const char *unit, *value = event_shown(table->arena, event, &unit), *caveat = "";

    if (event->status == STATUS_SCALED && count_coverage(&event->count) >= 1)
        caveat = "(estimate)";
    else if (event->status == STATUS_SCALED)
        caveat = arena_printf(table->arena, "(scaled, %.1f%% counted)", MIN(count_coverage(&event->count) * 100, 99.9));
    else if (event->status == STATUS_INCOMPLETE)
        caveat = "(incomplete)";
    columns_row(&table->columns);
    columns_add(&table->columns, has_value ? STYLE_BOLD : STYLE_DIM, value);
    columns_add(&table->columns, STYLE_PLAIN, unit);
    columns_add(&table->columns, STYLE_DIM, has_value ? spread(table, event->spread) : "");
    columns_add(&table->columns, STYLE_DIM, bracket);
    columns_add(&table->columns, has_value ? STYLE_PLAIN : STYLE_DIM, event->name);
    columns_add(&table->columns, STYLE_WARNING, caveat);
    columns_add(&table->columns, STYLE_GOOD, sparkline(table->arena, event_rates(table->arena, table->report, event)));
}

static void add_metric_cells(struct table *table, const struct report_metric *metric)
{
    const char *caveat = metric->status == STATUS_SCALED       ? " (estimate)"
                         : metric->status == STATUS_INCOMPLETE ? " (incomplete)"
                                                               : "";

    columns_add(&table->columns, STYLE_DIM, "#");
    columns_add(&table->columns, metric->over_threshold ? STYLE_BAD : STYLE_BOLD,
                number_rounded(table->arena, metric->value));
    columns_add(&table->columns, STYLE_PLAIN, metric->unit);
    columns_add(&table->columns, STYLE_DIM, spread(table, metric->spread));
    columns_add(&table->columns, STYLE_PLAIN,
                arena_printf(table->arena, "%s%s%s", metric_label(table->arena, metric), caveat,
                             metric->over_threshold ? " (over its threshold)" : ""));
}

/* A metric without a value is left to the remarks. */
static void add_metrics(struct table *table, ptrdiff_t home, const char *bracket)
{
    bool row_is_free = home >= 0;

    each (metric, table->report->metrics) {
        if (!status_has_value(metric->status) || metric_home(table->report, metric) != home)
            continue;
        if (!row_is_free)
            columns_line(&table->columns, STYLE_DIM, "", "", "", bracket, "", "", "", NULL);
        row_is_free = false;
        add_metric_cells(table, metric);
    }
}

static void add_event(struct table *table, const struct report_event *event, bool first, bool last)
{
    add_event_cells(table, event, first && last ? "" : first ? "┌" : last ? "└" : "│");
    add_metrics(table, event - table->report->events.items, last ? "" : "│");
    each (on_pmu, event->pmu_counts) {
        if (!status_has_value(event->status))
            break;
        const char *unit,
            *value = event_shown(
                table->arena,
                &(struct report_event){.unit = event->unit, .scale = event->scale, .count = on_pmu->count}, &unit);
        columns_line(&table->columns, STYLE_DIM,
                     on_pmu->count.running_ns || !on_pmu->count.enabled_ns ? value : "<starved>", unit, "",
                     last ? "" : "│", arena_printf(table->arena, "  on %s", on_pmu->pmu), NULL);
    }
}

/* A group's members are listed together, at the place of the first. */
static void add_events(struct table *table)
{
    const struct report_event *events = table->report->events.items;
    size_t count = table->report->events.count;
    bool *listed = NEW(table->arena, bool, count);

    for (size_t first = 0; first < count; first++) {
        indexes members = {0};

        for (size_t i = first; i < count; i++)
            if (!listed[i] && (i == first || (events[i].group >= 0 && events[i].group == events[first].group)))
                listed[*PUSH(table->arena, &members) = i] = true;
        for (size_t i = 0; i < members.count; i++)
            add_event(table, &events[members.items[i]], i == 0, i + 1 == members.count);
    }
    add_metrics(table, -1, "");
}

static void add_wrapped(struct arena *arena, struct text *out, bool colour, enum style style, const char *remark)
{
    const char *indent = "  ";

    for (remark = printable(arena, remark); *remark; indent = "    ") {
        const char *space = strlen(remark) > WRAP_AT ? memrchr(remark, ' ', WRAP_AT) : NULL;
        const char *colon = space ? strstr(remark, ": ") : NULL;
        /* A reason reads best, and is easiest to search for, in one piece. */
        bool is_reason = indent[2] && remark[-2] == ':' && strlen(remark) < WRAP_AT * 3 / 2;
        size_t length = !space || is_reason                             ? strlen(remark)
                        : colon && colon < space && colon > remark + 20 ? (size_t)(colon + 1 - remark)
                                                                        : (size_t)(space - remark);

        text_add(out, indent);
        add_styled(out, colour, style, arena_strndup(arena, remark, length));
        text_add(out, "\n");
        remark += length + (remark[length] == ' ');
    }
}

static void add_heading(struct arena *arena, struct text *out, const struct report *report, bool colour)
{
    const struct container *container = &report->container;
    const char *title = report_title(arena, report);
    struct text rest = {.arena = arena};

    if (container->image && !same(container->image, title))
        text_printf(&rest, "  %s", container->image);
    if (container->pod.name && *container->id)
        text_printf(&rest, "  pod %s%s%s", container->pod.namespace ?: "", container->pod.namespace ? "/" : "",
                    container->pod.name);
    if (container->name && *container->id)
        text_printf(&rest, "  %.12s", container->id);
    add_styled(out, colour, STYLE_BOLD, printable(arena, title));
    text_printf(out, "%s\n", printable(arena, rest.bytes));
    add_styled(out, colour, STYLE_DIM, printable(arena, run_summary(arena, report)));
    text_add(out, "\n");
}

void format_table(struct text *out, report_list reports, const struct format_options *options)
{
    each (report, reports) {
        SCOPED_ARENA(scratch);
        struct table table = {&scratch, report, {&scratch, "rLllLlllRLll", options->colour, 0, {0}}};
        strings remarks = report_remarks(&scratch, report);

        text_add(out, report == reports.items ? "" : "\n");
        add_heading(&scratch, out, report, options->colour);
        add_events(&table);
        text_add(out, table.columns.rows.count ? "\n" : "");
        columns_render(&table.columns, "  ", out);
        text_add(out, remarks.count ? "\n" : "");
        each (remark, remarks)
            add_wrapped(&scratch, out, options->colour,
                        remark == remarks.items && report->reason ? STYLE_WARNING : STYLE_DIM, *remark);
    }
}
