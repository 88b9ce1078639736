#include "measure/top_frame.h"

#include "analysis/interval.h"
#include "analysis/repeats.h"
#include "analysis/stalls.h"
#include "analysis/sum.h"
#include "base/units.h"
#include "cgroup/cgroup.h"
#include "metrics/program.h"
#include "render/format.h"

#include <math.h>
#include <strings.h>

static const struct top_column fixed_columns[TOP_FIXED_COLUMNS] = {
    {"cpus_utilized", TOP_CPUS, "cpus"},
    {"cpu_throttled", TOP_SHARE, "throttled"},
    {"cpu_pressure", TOP_SHARE, "cpu-psi"},
    {"memory_pressure", TOP_SHARE, "mem-psi"},
    {"io_pressure", TOP_SHARE, "io-psi"},
    {"memory", TOP_MEMORY, "memory"},
    {"ipc", TOP_VALUE, "ipc"},
    [TOP_NOW_COLUMN] = {"now", TOP_NOW, "now"},
};

ptrdiff_t top_column_find(const struct top_frame *frame, const char *name)
{
    if (same(name, "task-clock") || same(name, "task-clock:u"))
        return 0;
    each (column, frame->columns)
        if (name && (same(column->name, name) || strcasecmp(column->alias, name) == 0))
            return column - frame->columns.items;
    return -1;
}

static void add_column(struct top_frame *frame, const char *name, enum top_kind kind)
{
    if (top_column_find(frame, name) < 0)
        *PUSH(&frame->arena, &frame->columns) =
            (struct top_column){name, kind, kind == TOP_RATE ? arena_printf(&frame->arena, "%s/s", name) : name};
}

/* Whether a metric already shows the event as a rate, as fault_rate does for page-faults. */
static bool has_rate_metric(const struct report *report, size_t event)
{
    SCOPED_ARENA(scratch);

    each (metric, report->metrics) {
        indexes inputs = program_inputs(&scratch, metric->program);

        if (same(metric->unit, "/s") && inputs.count && inputs.items[0] == event)
            return true;
    }
    return false;
}

void top_frame_choose_columns(struct top_frame *frame, const char *wanted)
{
    for (size_t i = 0; i < TOP_FIXED_COLUMNS; i++)
        *PUSH(&frame->arena, &frame->columns) = fixed_columns[i];
    each (total, frame->totals)
        each (metric, total->metrics)
            if (metric->status <= STATUS_UNDEFINED)
                add_column(frame, metric_label(&frame->arena, metric), TOP_VALUE);
    each (total, frame->totals)
        each (event, total->events)
            if (status_has_value(event->status) &&
                (same(event->name, wanted) || !has_rate_metric(total, (size_t)(event - total->events.items))))
                add_column(frame, event->name, TOP_RATE);
    for (size_t i = 0, count = 1; i < count; i++) {
        each (total, frame->totals) {
            const struct number *resource = report_resource(total, i);

            count = MAX(count, total->resources.count);
            if (status_has_value(resource->status) && (resource->count.value || same(resource->name, wanted)))
                add_column(frame, resource->name, resource->kind == KIND_COUNTER ? TOP_RATE : TOP_VALUE);
        }
    }
}

/* The root of the memory hierarchy. It has no directory if it cannot be found. */
static struct cgroup memory_root(struct arena *arena)
{
    struct cgroup root = {0};

    if (!cgroup_of_membership(arena, sys_read(arena, NULL, "/proc/self/cgroup") ?: "", "memory", &root))
        return root;
    root.path = "/";
    return cgroup_locate(arena, NULL, &root, &(struct error){0}) < 0 ? (struct cgroup){0} : root;
}

/* Reads the cgroup, since a report has only the peak. A run without refaults has no memory cgroup of its own. */
static double memory_in_use(const struct cgroup *root, const struct report *report)
{
    SCOPED_ARENA(scratch);
    const char *file = root->version == 1 ? "memory.usage_in_bytes" : "memory.current";
    uint64_t bytes;

    if (!root->directory || !report->cgroup ||
        report_resource(report, RESOURCE_MEMORY_REFAULTS)->status >= STATUS_UNDEFINED)
        return NAN;
    return parse_u64(sys_read(&scratch, NULL, "%s/%s/%s", root->directory, report->cgroup, file), &bytes)
               ? (double)bytes
               : NAN;
}

static int compare_run_ids(const void *a, const void *b)
{
    return strcmp(((const struct report *)a)->run_id, ((const struct report *)b)->run_id);
}

static void add_lines(struct top_frame *frame, report_list earlier_totals)
{
    struct arena *arena = &frame->arena;
    const struct cgroup root = memory_root(arena);

    SORT(earlier_totals, compare_run_ids);
    frame->lines.items = NEW(arena, struct top_line, frame->totals.count);
    each (total, frame->totals) {
        const char *pod = container_pod_title(&total->container);
        const struct report *earlier = earlier_totals.count ? bsearch(total, earlier_totals.items, earlier_totals.count,
                                                                      sizeof *total, compare_run_ids)
                                                            : NULL;

        if (total->outcome == OUTCOME_RUNNING && earlier && earlier->duration_ns == total->duration_ns)
            frame->unread++;
        if (total->outcome == OUTCOME_RUNNING)
            frame->lines.items[frame->lines.count++] =
                (struct top_line){arena_printf(arena, "%s%s%s", pod ?: "", pod ? "/" : "", report_title(arena, total)),
                                  earlier ? report_since(arena, total, earlier) : *total,
                                  total->incidents.now.count ? total->incidents.now.items : NULL,
                                  memory_in_use(&root, total), .cpus_now = report_cpus_now(total)};
    }
}

struct scan {
    const struct query *query;
    struct interner interner;
    report_list totals;
};

static bool keep_if_matching(void *context, struct arena *arena, const struct report *report)
{
    struct scan *scan = context;
    struct report total = report_copy(arena, report);

    report_drop_timeline(&total);
    if (query_matches(scan->query, report))
        *PUSH(scan->interner.arena, &scan->totals) = report_intern(&scan->interner, &total);
    return true;
}

int top_frame_advance(struct top_frame *frame, struct context *context, const struct query *query, const char *wanted)
{
    struct top_frame next = {0};
    struct scan scan = {query, .interner.arena = &next.totals_arena};

    arena_free(&frame->arena);

    int result = live_each(context->config, (struct live_options){.timeout_ns = SECOND / 2}, keep_if_matching, &scan,
                           context->error);
    next.totals = scan.totals;
    add_lines(&next, frame->totals);
    top_frame_choose_columns(&next, wanted);
    top_frame_free(frame);
    *frame = next;
    return result;
}

void top_frame_free(struct top_frame *frame)
{
    arena_free(&frame->arena);
    arena_free(&frame->totals_arena);
}

static struct top_cell number_in(const struct report *report, const char *name)
{
    struct sample sample = sample_of_run(report, name);

    return (struct top_cell){status_has_value(sample.status) ? sample.mean : NAN, sample.status != STATUS_COUNTED,
                             sample.unit};
}

/* Without task-clock, uses the cgroup's CPU time, which every profile has. */
static struct top_cell cpu_time_in(const struct report *report)
{
    const struct number *clock = report_find_count(report, "task-clock");
    struct top_cell user = number_in(report, "cpu_user"), system = number_in(report, "cpu_system");

    if (clock)
        return number_in(report, clock->name);
    return (struct top_cell){user.value + system.value, user.is_inexact, ""};
}

struct top_cell top_cell_of(const struct top_line *line, struct top_column column)
{
    const struct report *interval = &line->interval;
    struct top_cell cell = column.kind == TOP_CPUS ? cpu_time_in(interval) : number_in(interval, column.name);
    double duration_ns = (double)interval->duration_ns;

    if (column.kind == TOP_NOW && line->now)
        return (struct top_cell){cause_is_stall(line->now->cause) ? incident_share(line->now) : 1, false,
                                 cause_name(line->now->cause)};
    if (column.kind == TOP_NOW)
        return (struct top_cell){NAN, false, ""};
    if (column.kind == TOP_CPUS && !interval->duration_ns && line->cpus_now.is_known)
        return (struct top_cell){line->cpus_now.cpus, true, ""};
    if (column.kind == TOP_MEMORY)
        return (struct top_cell){line->memory_bytes, line->is_incomplete, "bytes"};
    /* The kernel adds up the CPUs' throttled times. */
    if (same(column.name, "cpu_throttled") && cell.value > 0)
        cell.value = stalls_of(interval).ns[STALL_CPU_LIMIT];
    if (column.kind != TOP_VALUE)
        cell.value /= column.kind == TOP_RATE    ? duration_ns / SECOND
                      : column.kind == TOP_SHARE ? stalls_base_ns(interval)
                                                 : duration_ns;
    cell.value = isfinite(cell.value) ? cell.value : NAN;
    return cell;
}

static struct top_cell add_up(top_lines lines, struct top_column column)
{
    struct top_cell total = {NAN, false, ""};

    each (line, lines) {
        struct top_cell cell = top_cell_of(line, column);

        total.is_inexact |= cell.is_inexact || isnan(cell.value);
        if (isnan(cell.value))
            continue;
        total.value = isnan(total.value) ? cell.value : total.value + cell.value;
        total.unit = cell.unit;
    }
    return total;
}

/* The lines, less those numbers of a nested container that its outer container's line includes. */
static top_lines without_nested_numbers(struct arena *arena, top_lines lines)
{
    CLEANUP(nesting_free) struct nesting nesting = {0};
    top_lines kept = {0};

    each (line, lines)
        nesting_add(&nesting, NULL, &line->interval);
    each (line, lines) {
        enum enclosure enclosure = nesting_find(&nesting, NULL, &line->interval);

        if (enclosure == NOT_ENCLOSED)
            *PUSH(arena, &kept) = *line;
        else if (enclosure == RESOURCES_ENCLOSED)
            *PUSH(arena, &kept) =
                (struct top_line){line->title, report_without_enclosed(arena, &line->interval), .memory_bytes = 0};
    }
    return kept;
}

struct top_cell *top_totals(struct arena *arena, const struct top_frame *frame, top_lines lines)
{
    struct top_cell *totals = NEW(arena, struct top_cell, frame->columns.count);
    struct sum *sum = sum_new(arena);

    lines = without_nested_numbers(arena, lines);
    each (line, lines)
        sum_add(sum, &line->interval);

    const struct report all = sum_result(sum, 0);
    for (size_t i = 0; i < frame->columns.count; i++) {
        struct top_column column = frame->columns.items[i];

        if (column.kind == TOP_SHARE || column.kind == TOP_NOW)
            totals[i] = (struct top_cell){NAN, false, ""};
        else
            totals[i] = column.kind == TOP_VALUE ? number_in(&all, column.name) : add_up(lines, column);
        totals[i].is_inexact |= frame->lacks_lines;
    }
    return totals;
}

const char *top_cell_shown(struct arena *arena, struct top_column column, struct top_cell cell)
{
    const char *mark = cell.is_inexact ? "~" : "";

    if (isnan(cell.value))
        return "-";
    if (column.kind == TOP_NOW)
        return cell.unit;
    if (column.kind == TOP_CPUS)
        return arena_printf(arena, "%s%.2f", mark, cell.value);
    if (column.kind == TOP_SHARE)
        return arena_printf(arena, "%s%.0f%%", mark, fmin(cell.value, 1) * 100);
    if (same(cell.unit, "ns") || same(cell.unit, "bytes"))
        return arena_printf(arena, "%s%s", mark, value_shown(arena, count_round(cell.value), cell.unit));
    return arena_printf(arena, "%s%s", mark, number_short(arena, cell.value));
}
