#include "render/exposition.h"

#include "analysis/findings.h"
#include "base/clock.h"
#include "render/format.h"

#include <inttypes.h>

enum family {
    EVENTS,
    EVENT_COVERAGE,
    EVENT_INCOMPLETE,
    FIRST_RESOURCE,
    RESOURCE_ESTIMATED = FIRST_RESOURCE + RESOURCE_COUNT,
    RESOURCE_INCOMPLETE,
    OTHER_RESOURCE,
    TABLE_ROW,
    TABLE_INCOMPLETE,
    LIMIT_CPUS,
    LIMIT_MEMORY,
    EXIT_STATUS,
    FINDING,
    FINDING_NOW,
    HELD_BACK,
    NOW_UNKNOWN,
    METRIC,
    DURATION,
    FAMILY_COUNT,
};

struct family_type {
    const char *own, *cadvisors, *type, *help;
};

static const struct family_type family_types[FAMILY_COUNT] = {
    [EVENTS] = {"oci_perf_events_total", "container_perf_events_total", "counter",
                "Perf events of one run of a container; the clocks count nanoseconds."},
    [EVENT_COVERAGE] = {"oci_perf_event_counted_ratio", "container_perf_events_scaling_ratio", "gauge",
                        "Share of its time in which the event had a counter; below 1 the count is an estimate."},
    [EVENT_INCOMPLETE] = {"oci_perf_event_incomplete", NULL, "gauge", "Present while a count is too low, or may be."},
    [RESOURCE_ESTIMATED] = {"oci_perf_resource_estimated", NULL, "gauge", "Present while a resource is an estimate."},
    [RESOURCE_INCOMPLETE] = {"oci_perf_resource_incomplete", NULL, "gauge",
                             "Present while a resource is too low, or may be."},
    [OTHER_RESOURCE] = {"oci_perf_resource_value", NULL, "gauge",
                        "A resource that has no series of its own, over the whole run so far; times are in seconds."},
    [TABLE_ROW] =
        {"oci_perf_table_value", NULL, "gauge",
         "One row of a table, such as a command's CPU time, over the whole run so far; times are in seconds."},
    [TABLE_INCOMPLETE] = {"oci_perf_table_incomplete", NULL, "gauge", "Present while a table's values are not exact."},
    [LIMIT_CPUS] = {"oci_perf_limit_cpus", NULL, "gauge", "The tightest CPU limit, its own or an ancestor's."},
    [LIMIT_MEMORY] = {"oci_perf_limit_memory_bytes", "container_spec_memory_limit_bytes", "gauge",
                      "The tightest memory limit, its own or an ancestor's."},
    [EXIT_STATUS] = {"oci_perf_run_exit_status", NULL, "gauge",
                     "How the run ended: its exit code, or 128 plus the signal."},
    [FINDING] = {"oci_perf_finding", NULL, "gauge",
                 "Present for each cause that took a real share of the run so far, or ended it."},
    [FINDING_NOW] = {"oci_perf_finding_now", NULL, "gauge",
                     "Present for each cause that holds a running container back now."},
    [HELD_BACK] = {"oci_perf_held_back_ratio", NULL, "gauge",
                   "The share of its time that such a cause has lately taken, over at most a minute."},
    [NOW_UNKNOWN] = {"oci_perf_now_unknown", NULL, "gauge",
                     "Present for a running container without a history, which never has the two series above."},
    [METRIC] = {"oci_perf_metric", NULL, "gauge", "A metric of the profile, over the whole run so far."},
    [DURATION] = {"oci_perf_run_duration_seconds", NULL, "gauge",
                  "How long the run has been counted, and its outcome."},
};

static const struct {
    const char *own, *cadvisors;
} resource_families[RESOURCE_COUNT] = {
    [RESOURCE_CPU_USER] = {"oci_perf_cpu_user_seconds_total", "container_cpu_user_seconds_total"},
    [RESOURCE_CPU_SYSTEM] = {"oci_perf_cpu_system_seconds_total", "container_cpu_system_seconds_total"},
    [RESOURCE_CPU_THROTTLED] = {"oci_perf_cpu_throttled_seconds_total", "container_cpu_cfs_throttled_seconds_total"},
    [RESOURCE_CPU_PRESSURE] = {"oci_perf_cpu_pressure_seconds_total", "container_pressure_cpu_waiting_seconds_total"},
    [RESOURCE_CPU_STARVED] = {"oci_perf_cpu_starved_seconds_total", "container_pressure_cpu_stalled_seconds_total"},
    [RESOURCE_MEMORY_PRESSURE] = {"oci_perf_memory_pressure_seconds_total",
                                  "container_pressure_memory_waiting_seconds_total"},
    [RESOURCE_IO_PRESSURE] = {"oci_perf_io_pressure_seconds_total", "container_pressure_io_waiting_seconds_total"},
    [RESOURCE_MEMORY_PEAK] = {"oci_perf_memory_peak_bytes", "container_memory_max_usage_bytes"},
    [RESOURCE_MEMORY_REFAULTS] = {"oci_perf_memory_refaults_total", NULL},
    [RESOURCE_OOM_KILLS] = {"oci_perf_oom_kills_total", "container_oom_events_total"},
    [RESOURCE_IO_READ] = {"oci_perf_io_read_bytes_total", "container_fs_reads_bytes_total"},
    [RESOURCE_IO_WRITTEN] = {"oci_perf_io_written_bytes_total", "container_fs_writes_bytes_total"},
    [RESOURCE_PIDS_PEAK] = {"oci_perf_pids_peak", NULL},
    [RESOURCE_MEMORY_ANON_PEAK] = {"oci_perf_memory_anon_peak_bytes", NULL},
    [RESOURCE_PIDS_REFUSED] = {"oci_perf_pids_refused_total", NULL},
};

static struct family_type family_type(enum family family)
{
    if (family_types[family].own)
        return family_types[family];

    size_t resource = family - FIRST_RESOURCE;
    return (struct family_type){resource_families[resource].own, resource_families[resource].cadvisors,
                                resource_types[resource].kind == KIND_PEAK ? "gauge" : "counter",
                                resource_types[resource].description};
}

static const char *family_name(const struct exposition *exposition, enum family family)
{
    const struct family_type type = family_type(family);

    return exposition->cadvisor && type.cadvisors ? type.cadvisors : type.own;
}

static struct text *begin_family(struct exposition *exposition, const char *name, const char *type, const char *help)
{
    struct text *text = PUSH(exposition->passages.bytes.arena, &exposition->families);

    text->arena = exposition->passages.bytes.arena;
    text_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
    return text;
}

/* Begins the families that runs' samples belong to, unless that has been done. */
static void begin_families(struct exposition *exposition)
{
    for (enum family family = (enum family)exposition->families.count; family < FAMILY_COUNT; family++)
        begin_family(exposition, family_name(exposition, family), family_type(family).type, family_type(family).help);
}

struct text *exposition_add_family(struct exposition *exposition, const char *name, const char *type, const char *help)
{
    begin_families(exposition);
    return begin_family(exposition, name, type, help);
}

/* Whether `text` starts with what `printable` writes for a byte, or with what is written here for a backslash. */
static bool starts_like_escape(const char *text)
{
    if (!starts_with(text, "\\x") || strspn(text + 2, "0123456789abcdef") < 2)
        return false;
    return !strchr("234567", text[2]) || starts_with(text, "\\x7f") || starts_with(text, "\\x5c");
}

/* Like `printable`, but different names stay different. systemd's own escapes, such as \x2d, stay as they are. */
static const char *distinct_printable(struct arena *arena, const char *name)
{
    struct text marked = {.arena = arena};

    if (!strchr(name, '\\'))
        return printable(arena, name);
    for (; *name; name++) {
        text_append(&marked, name, 1);
        if (starts_like_escape(name))
            text_add(&marked, "x5c");
    }
    return printable(arena, marked.bytes);
}

static void add_label(struct text *labels, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    text_printf(labels, "%s%s=\"", labels->length ? "," : "", name);
    for (value = distinct_printable(labels->arena, value); *value;) {
        size_t plain = strcspn(value, "\"\\");

        text_append(labels, value, plain);
        value += plain;
        if (*value)
            text_printf(labels, "\\%c", *value++);
    }
    text_add(labels, "\"");
}

/* The run's label makes a restart a new time series, so that no counter goes backwards. */
static const char *run_labels(struct arena *arena, const struct report *report, bool cadvisor)
{
    const struct container *container = &report->container;
    struct text labels = {.arena = arena};

    add_label(&labels, "namespace", container->pod.namespace);
    add_label(&labels, "pod", container->pod.name);
    add_label(&labels, "container", *container->id ? report_title(arena, report) : NULL);
    add_label(&labels, "image", container->image);
    add_label(&labels, "workload", container->pod.workload);
    add_label(&labels, "revision", *container->id ? NULL : container->pod.revision);
    add_label(&labels, "id", cadvisor ? report->cgroup : container->id);
    add_label(&labels, "name", cadvisor ? container->id : NULL);
    add_label(&labels, "run", report->run_id);
    return arena_printf(arena, "{%s", text_string(&labels));
}

/* What one run's samples have in common. */
/* The series of a run while they are written. */
struct run_samples {
    struct text *series;
    struct arena *scratch;
    bool has_labels;
};

/* Returns what follows the run's labels: the sample's own labels, and the closing brace. */
static const char *close_labels(const struct run_samples *run, const struct text *labels)
{
    const char *comma = labels->length && run->has_labels ? "," : "";

    return arena_printf(run->scratch, "%s%s} ", comma, text_string(labels));
}

/* Like close_labels, for a sample with one label of its own, or with none if `value` is NULL. */
static const char *own_label(const struct run_samples *run, const char *name, const char *value)
{
    struct text labels = {.arena = run->scratch};

    add_label(&labels, name, value);
    return close_labels(run, &labels);
}

/* Begins a sample's line, and returns the text to which the caller adds the value and a newline. */
static struct text *sample(const struct run_samples *run, enum family family, const char *label)
{
    text_append(run->series, (char[]){'\0', (char)family}, 2);
    text_append(run->series, label, strlen(label) + 1);
    return run->series;
}

static void add_event(const struct run_samples *run, const struct number *event)
{
    const char *label = own_label(run, "event", event->name);

    if (event->scale == 1)
        text_printf(sample(run, EVENTS, label), "%" PRIu64 "\n", event->count.value);
    else
        text_printf(sample(run, EVENTS, label), "%.15g\n", number_value(event));
    text_printf(sample(run, EVENT_COVERAGE, label), "%.15g\n", count_coverage(&event->count));
    if (event->status == STATUS_INCOMPLETE)
        text_add(sample(run, EVENT_INCOMPLETE, label), "1\n");
}

static void add_value(struct text *text, uint64_t value, const char *unit)
{
    if (same(unit, "ns"))
        text_printf(text, "%" PRIu64 ".%09" PRIu64 "\n", value / SECOND, value % SECOND);
    else
        text_printf(text, "%" PRIu64 "\n", value);
}

static void add_resources(const struct run_samples *run, const struct report *report, const char *no_label)
{
    each (resource, report->resources) {
        size_t index = (size_t)(resource - report->resources.items);
        if (!status_has_value(resource->status))
            continue;
        add_value(index < RESOURCE_COUNT ? sample(run, (enum family)(FIRST_RESOURCE + index), no_label)
                                         : sample(run, OTHER_RESOURCE, own_label(run, "resource", resource->name)),
                  resource->count.value, resource->unit);
        if (resource->status == STATUS_COUNTED)
            continue;

        enum family doubt = resource->status == STATUS_SCALED ? RESOURCE_ESTIMATED : RESOURCE_INCOMPLETE;
        text_add(sample(run, doubt, own_label(run, "resource", resource->name)), "1\n");
    }
}

/* Two rows may have one label, as two containers of one name do. Prometheus would refuse that, so they are added up. */
static void add_table(const struct run_samples *run, const struct table *table)
{
    struct table ranked = table_ranked(run->scratch, table), by_label = {.type.most_rows = SIZE_MAX};

    each (row, ranked.rows)
        table_add_row(run->scratch, &by_label, (struct table_row){{table_label(run->scratch, table, row)}, row->value});
    by_label = table_ranked(run->scratch, &by_label);
    each (row, by_label.rows) {
        struct text labels = {.arena = run->scratch};
        add_label(&labels, "table", table->type.name);
        add_label(&labels, "row", row->cells[0]);
        add_value(sample(run, TABLE_ROW, close_labels(run, &labels)), row->value, table->type.unit);
    }
    if (table->status != STATUS_COUNTED)
        text_add(sample(run, TABLE_INCOMPLETE, own_label(run, "table", table->type.name)), "1\n");
}

static void add_accounting(const struct run_samples *run, const struct report *report)
{
    finding_list findings = findings_of_whole(run->scratch, report);
    const char *no_label = own_label(run, NULL, NULL);

    add_resources(run, report, no_label);
    each (table, report->tables)
        if (status_has_value(table->status) && !table->type.has_stacks)
            add_table(run, table);
    if (report->limits.cpus > 0)
        text_printf(sample(run, LIMIT_CPUS, no_label), "%.15g\n", report->limits.cpus);
    if (report->limits.memory_bytes)
        text_printf(sample(run, LIMIT_MEMORY, no_label), "%.15g\n", (double)report->limits.memory_bytes);
    if (report->exit.how != EXIT_NOT_KNOWN)
        text_printf(sample(run, EXIT_STATUS, no_label), "%u\n",
                    report->exit.number + (report->exit.how == EXIT_BY_SIGNAL ? SHELL_SIGNAL_BASE : 0));
    each (finding, findings)
        text_add(sample(run, FINDING, own_label(run, "cause", cause_name(finding->cause))), "1\n");
    if (report->outcome == OUTCOME_RUNNING && *report->container.id && report->incidents.reason)
        text_add(sample(run, NOW_UNKNOWN, no_label), "1\n");
    each (now, report->incidents.now) {
        const char *label = own_label(run, "cause", cause_name(now->cause));

        if (now != incidents_find(report->incidents.now, now->cause))
            continue;
        text_add(sample(run, FINDING_NOW, label), "1\n");
        if (now->time_ns)
            text_printf(sample(run, HELD_BACK, label), "%.3g\n", incident_share(now));
    }
}

static void add_metrics(const struct run_samples *run, const struct report *report)
{
    strings added = {0};

    each (metric, report->metrics) {
        const char *name = metric_label(run->scratch, metric);

        if (!status_has_value(metric->status) || strings_contain(added, name))
            continue;
        *PUSH(run->scratch, &added) = name;
        text_printf(sample(run, METRIC, own_label(run, "metric", name)), "%.9g\n", metric->value);
    }
}

/* The text has the run's labels, and then for each sample a NUL, its family, its own labels, a NUL and its value. */
struct text series_of_run(struct arena *arena, const struct report *report, bool cadvisor)
{
    SCOPED_ARENA(scratch);
    struct text series = {.arena = arena};

    text_add(&series, run_labels(&scratch, report, cadvisor));

    const struct run_samples run = {&series, &scratch, !same(series.bytes, "{")};
    each (event, report->events)
        if (status_has_value(event->status) && report_find_number(report, event->name) == event)
            add_event(&run, event);
    add_accounting(&run, report);
    add_metrics(&run, report);
    text_printf(sample(&run, DURATION, own_label(&run, "outcome", outcome_name(report->outcome))), "%.6f\n",
                (double)report->duration_ns / SECOND);
    return series;
}

void exposition_add_series(struct exposition *exposition, const char *series, size_t length)
{
    size_t known = exposition->passages.bytes.length;
    uint32_t labels = passages_add(&exposition->passages, series);

    if (labels < known)
        return;
    begin_families(exposition);
    for (const char *at = strchr(series, '\0'); at < series + length;) {
        enum family family = (enum family)at[1];
        struct text *text = &exposition->families.items[family];
        const char *own_labels = at + 2, *value = strchr(own_labels, '\0') + 1;

        packed_add_passage(text, passages_add(&exposition->passages, family_name(exposition, family)));
        packed_add_passage(text, labels);
        packed_add_passage(text, passages_add(&exposition->passages, own_labels));
        text_add(text, value);
        at = strchr(value, '\0');
    }
}

void exposition_add(struct exposition *exposition, const struct report *report)
{
    SCOPED_ARENA(scratch);
    const struct text series = series_of_run(&scratch, report, exposition->cadvisor);

    exposition_add_series(exposition, series.bytes, series.length);
}

void exposition_close(struct exposition *exposition)
{
    begin_families(exposition);
    passages_close(&exposition->passages);
}

struct unpacker exposition_unpacker(const struct exposition *exposition, const struct text *family)
{
    const struct text *passages = &exposition->passages.bytes;

    return (struct unpacker){passages->bytes, family->bytes, passages->length, .packed_length = family->length};
}
