/* Writes a report as a table for a terminal. */
#include "analysis/without_setup.h"
#include "base/clock.h"
#include "render/format.h"
#include "render/function_cells.h"
#include "render/history_series.h"
#include "render/wording.h"

enum { SPARKLINE_WIDTH = 16, STALL_LINE_WIDTH = 48 };

/* A stall is drawn if it took this share of some step. */
#define LEAST_DRAWN_SHARE 0.1

static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

struct event_lines {
    struct arena *arena;
    const struct report *report;
    struct columns columns;
};

static const char *sparkline(struct arena *arena, rate_list rates)
{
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

static const char *spread(struct event_lines *table, double relative_error)
{
    return report_is_mean(table->report) ? arena_printf(table->arena, "± %.2f%%", relative_error * 100) : "";
}

static void add_event_cells(struct event_lines *table, const struct number *event, const char *bracket)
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

static void add_metric_cells(struct event_lines *table, const struct report_metric *metric)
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
static void add_metrics(struct event_lines *table, ptrdiff_t home, const char *bracket)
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

static void add_event(struct event_lines *table, const struct number *event, bool first, bool last)
{
    add_event_cells(table, event, first && last ? "" : first ? "┌" : last ? "└" : "│");
    add_metrics(table, event - table->report->events.items, last ? "" : "│");
    each (on_pmu, event->pmu_counts) {
        if (!status_has_value(event->status))
            break;
        const char *unit,
            *value = event_shown(table->arena,
                                 &(struct number){.unit = event->unit, .scale = event->scale, .count = on_pmu->count},
                                 &unit);
        columns_line(&table->columns, STYLE_DIM,
                     on_pmu->count.running_ns || !on_pmu->count.enabled_ns ? value : "<starved>", unit, "",
                     last ? "" : "│", arena_printf(table->arena, "  on %s", on_pmu->pmu), NULL);
    }
}

/* A group's members are listed together, at the place of the first. What this machine lacks is left to the remarks. */
static void add_events(struct event_lines *table)
{
    const struct number *events = table->report->events.items;
    size_t count = table->report->events.count;
    bool *listed = NEW(table->arena, bool, count);

    for (size_t i = 0; i < count; i++)
        listed[i] = events[i].status == STATUS_UNSUPPORTED;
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

/* Adds the resources that have a value, three to a row, ordered by topic. */
static void add_resources(struct arena *arena, struct text *out, const struct report *report, bool colour)
{
    static const enum resource order[RESOURCE_COUNT] = {
        RESOURCE_CPU_USER,        RESOURCE_CPU_SYSTEM,      RESOURCE_CPU_THROTTLED,    RESOURCE_CPU_PRESSURE,
        RESOURCE_CPU_STARVED,     RESOURCE_MEMORY_PRESSURE, RESOURCE_MEMORY_ANON_PEAK, RESOURCE_MEMORY_PEAK,
        RESOURCE_MEMORY_REFAULTS, RESOURCE_IO_PRESSURE,     RESOURCE_IO_READ,          RESOURCE_IO_WRITTEN,
        RESOURCE_PIDS_PEAK,       RESOURCE_PIDS_REFUSED,    RESOURCE_OOM_KILLS};
    struct columns columns = {.arena = arena, .alignment = "rLrLrL", .colour = colour};
    const char *limits = limits_shown(arena, &report->limits);
    size_t shown = 0;

    for (size_t i = 0; i < report->resources.count; i++) {
        const struct number *resource = report_resource(report, i < RESOURCE_COUNT ? order[i] : i);

        if (!status_has_value(resource->status))
            continue;
        if (shown++ % 3 == 0)
            columns_row(&columns);
        columns_add(&columns, resource->count.value ? STYLE_BOLD : STYLE_DIM,
                    arena_printf(arena, "%s%s%s", shown % 3 == 1 ? "" : "  ",
                                 resource->is_upper_bound ? "≤"
                                 : resource->status       ? "~"
                                                          : "",
                                 value_shown(arena, resource->count.value, resource->unit)));
        columns_add(&columns, resource->count.value ? STYLE_PLAIN : STYLE_DIM, resource->name);
    }
    text_add(out, shown ? "\n" : "");
    columns_render(&columns, "  ", out);
    if (shown && limits)
        text_printf(out, "  limits: %s\n", limits);
    if (shown && requests_shown(arena, &report->requests))
        text_printf(out, "  requests: %s\n", requests_shown(arena, &report->requests));
}

/* Each bar has the worst step in its time, so that a short stall stays visible. A full bar is all of the time. */
static double add_stall_bars(struct text *line, reading_list readings, enum resource stall)
{
    uint64_t from_ns = readings.items->offset_ns, length_ns = readings.items[readings.count - 1].offset_ns - from_ns;
    double shares[STALL_LINE_WIDTH] = {0}, worst = 0, bars_in_ns = STALL_LINE_WIDTH / (double)MAX(length_ns, 1);

    for (const struct history_reading *end = readings.items + 1; end < readings.items + readings.count; end++) {
        size_t first = MIN(count_round((double)(end[-1].offset_ns - from_ns) * bars_in_ns), STALL_LINE_WIDTH - 1);
        size_t beyond = MIN(count_round((double)(end->offset_ns - from_ns) * bars_in_ns), STALL_LINE_WIDTH);

        /* A sliver of a last step would turn the container's exit into a spike, so it repeats the bar before. */
        if (end + 1 == readings.items + readings.count &&
            2 * (end->offset_ns - end[-1].offset_ns) < MIN(end[-1].offset_ns - end[-2].offset_ns, 2 * SECOND)) {
            for (size_t bar = MAX(first, 1); bar < STALL_LINE_WIDTH; bar++)
                shares[bar] = MAX(shares[bar], shares[bar - 1]);
            break;
        }
        for (size_t bar = first; bar < MAX(beyond, first + 1); bar++)
            shares[bar] = MAX(shares[bar], step_share(end, stall));
        worst = MAX(worst, step_share(end, stall));
    }
    for (size_t bar = 0; bar < STALL_LINE_WIDTH; bar++)
        text_add(line, bars[count_round(shares[bar] * 7)]);
    return worst;
}

static void add_stalls(struct arena *arena, struct text *out, const struct report *whole, bool colour)
{
    const struct report report = report_for_charts(arena, whole);
    struct columns columns = {.arena = arena, .alignment = "l", .colour = colour};
    reading_list readings = report.history.readings;

    if (readings.count && !report.is_window && last_hour(readings).count > 3)
        readings = last_hour(readings);
    for (const enum resource *stall = charted_stalls; readings.count && *stall != RESOURCE_COUNT; stall++) {
        struct text line = {.arena = arena};
        double worst = report_resource(&report, *stall)->history_column ? add_stall_bars(&line, readings, *stall) : 0;

        if (worst < LEAST_DRAWN_SHARE || resource_value(&report, *stall) < 50 * MILLISECOND)
            continue;
        columns_line(&columns, STYLE_PLAIN, resource_types[*stall].name, NULL);
        columns_add(&columns, STYLE_WARNING, line.bytes);
        columns_add(&columns, STYLE_PLAIN, arena_printf(arena, "up to %.0f%%", 100 * worst));
    }
    if (!columns.rows.count)
        return;

    uint64_t to = history_time(&report.history, &readings.items[readings.count - 1]);
    const char *start = time_of_day_shown(arena, history_time(&report.history, readings.items), to);
    columns_line(&columns, STYLE_DIM, "",
                 arena_printf(arena, "%s%*s UTC", start, (int)(STALL_LINE_WIDTH - strlen(start) - strlen(" UTC")),
                              time_of_day_shown(arena, to, to)),
                 NULL);
    text_add(out, "\n");
    columns_render(&columns, "  ", out);
}

static void add_table(struct arena *arena, struct text *out, const struct table *table, bool colour)
{
    enum { LONGEST_LABEL = 140 };
    struct columns columns = {.arena = arena, .alignment = "rrl", .colour = colour};
    const struct table ranked = table_ranked(arena, table);
    double total = (double)table_total(table);

    if (total == 0 || !status_has_value(table->status) || table->type.has_stacks)
        return;
    each (row, ranked.rows) {
        columns_line(&columns, STYLE_BOLD, value_shown(arena, row->value, table->type.unit), NULL);
        columns_add(&columns, STYLE_DIM, arena_printf(arena, "%.0f%%", (double)row->value / total * 100));
        columns_add(&columns, STYLE_PLAIN, shorten(arena, table_label(arena, table, row), LONGEST_LABEL));
    }
    text_printf(out, "\n  %s:\n", printable(arena, table_heading(arena, table)));
    columns_render(&columns, "    ", out);
}

static void add_functions(struct arena *arena, struct text *out, const struct report *report, bool colour)
{
    struct columns functions = function_cells(arena, report_stack_tables(report));

    functions.colour = colour;
    text_add(out, functions.rows.count ? "\n" : "");
    columns_render(&functions, "  ", out);
}

static void add_heading(struct arena *arena, struct text *out, const struct report *report, bool colour)
{
    const struct container *container = &report->container;
    const char *title = report_title(arena, report), *summary = run_summary(arena, report);
    styled_list findings = run_statements(arena, report);
    struct text rest = {.arena = arena};

    if (report->only_cpu)
        text_printf(&rest, "  on %s", report->only_cpu);
    if (container->image && !same(container->image, title))
        text_printf(&rest, "  %s", container->image);
    if (container->pod.name && *container->id)
        text_printf(&rest, "  pod %s%s%s", container->pod.namespace ?: "", container->pod.namespace ? "/" : "",
                    container_pod_title(container));
    if (container->pod.workload && *container->id)
        text_printf(&rest, " of %s", container->pod.workload);
    if (report->outcome != OUTCOME_SKIPPED)
        text_printf(&rest, "  %s", ending_shown(arena, report, "  "));
    add_styled(out, colour, STYLE_BOLD, printable(arena, title));
    text_printf(out, "%s\n", printable(arena, rest.bytes));
    each (finding, findings) {
        add_styled(out, colour, finding->style, printable(arena, finding->text));
        text_add(out, "\n");
    }
    if (container->name && *container->id)
        summary = arena_printf(arena, "%s, id %.12s", summary, container->id);
    add_styled(out, colour, STYLE_DIM, printable(arena, summary));
    text_add(out, "\n");
}

void format_table(struct text *out, report_list reports, const struct format_options *options)
{
    each (whole, reports) {
        SCOPED_ARENA(scratch);
        const struct report shown = options->with_setup ? *whole : report_without_setup(&scratch, whole),
                            *report = &shown;
        struct event_lines table = {&scratch, report, {&scratch, "rLllLlllRLll", options->colour, 0, {0}}};
        strings remarks = report_remarks(&scratch, report);

        text_add(out, whole == reports.items && !format_runs_before(options) ? "" : "\n");
        add_heading(&scratch, out, report, options->colour);
        add_events(&table);
        text_add(out, table.columns.rows.count ? "\n" : "");
        columns_render(&table.columns, "  ", out);
        add_resources(&scratch, out, report, options->colour);
        add_stalls(&scratch, out, report, options->colour);
        add_functions(&scratch, out, report, options->colour);
        each (one, report->tables)
            add_table(&scratch, out, one, options->colour);
        text_add(out, remarks.count ? "\n" : "");
        each (remark, remarks)
            add_wrapped(&scratch, out, options->colour,
                        remark == remarks.items && report->reason ? STYLE_WARNING : STYLE_DIM, *remark);
    }
}
