/* Prometheus' text format. What was not measured has no sample. */
#include "base/clock.h"
#include "report/findings.h"
#include "report/format.h"

#include <inttypes.h>
#include <math.h>

static void add_label(struct text *out, const char *name, const char *value)
{
    SCOPED_ARENA(scratch);

    if (!value || !*value)
        return;
    text_printf(out, "%s=\"", name);
    for (value = printable(&scratch, value); *value;) {
        size_t plain = strcspn(value, "\"\\");

        text_append(out, value, plain);
        value += plain;
        if (*value)
            text_printf(out, "\\%c", *value++);
    }
    text_add(out, "\",");
}

/* The run's label makes a restart a new series, so that no counter goes backwards. */
static const char *run_labels(struct arena *arena, const struct report *report, bool cadvisor)
{
    const struct container *container = &report->container;
    struct text labels = {.arena = arena};

    add_label(&labels, "namespace", container->pod.namespace);
    add_label(&labels, "pod", container->pod.name);
    add_label(&labels, "container", *container->id ? report_title(arena, report) : NULL);
    add_label(&labels, "image", container->image);
    add_label(&labels, "id", cadvisor ? report->cgroup : container->id);
    add_label(&labels, "name", cadvisor ? container->id : NULL);
    add_label(&labels, "run", report->run_id);
    return text_string(&labels);
}

void prometheus_family(struct text *out, const char *name, const char *type, const char *help)
{
    text_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void begin_sample(struct text *out, const char *family, const char *labels, const char *key, const char *value)
{
    text_add(out, family);
    text_add(out, "{");
    text_add(out, labels);
    add_label(out, key, value);
    out->length -= out->bytes[out->length - 1] == ',';
    text_add(out, "} ");
}

enum quantity { COUNT, COVERAGE, IS_INCOMPLETE };

static void add_events(struct text *out, report_list reports, const char **labels, const char *family,
                       enum quantity quantity)
{
    each (report, reports) {
        each (event, report->events) {
            if (!status_has_value(event->status) || report_find_event(report, event->name) != event ||
                (quantity == IS_INCOMPLETE && event->status != STATUS_INCOMPLETE))
                continue;
            begin_sample(out, family, labels[report - reports.items], "event", event->name);
            if (quantity == COUNT && event->scale == 1)
                text_printf(out, "%" PRIu64 "\n", event->count.value);
            else
                text_printf(out, "%.15g\n",
                            quantity == COUNT      ? event_value(event)
                            : quantity == COVERAGE ? count_coverage(&event->count)
                                                   : 1);
        }
    }
}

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
};

static void add_resource(struct text *out, report_list reports, const char **labels, enum resource resource,
                         bool cadvisor)
{
    const struct resource_type *type = &resource_types[resource];
    const char *family = (cadvisor ? resource_families[resource].cadvisors : NULL) ?: resource_families[resource].own;

    prometheus_family(out, family, type->kind == KIND_PEAK ? "gauge" : "counter", type->description);
    each (report, reports) {
        uint64_t value = resource_value(report, resource);

        if (!status_has_value(report_resource(report, resource)->status))
            continue;
        begin_sample(out, family, labels[report - reports.items], NULL, NULL);
        if (same(type->unit, "ns"))
            text_printf(out, "%" PRIu64 ".%09" PRIu64 "\n", value / SECOND, value % SECOND);
        else
            text_printf(out, "%" PRIu64 "\n", value);
    }
}

static void add_resources_with(struct text *out, report_list reports, const char **labels, enum status status,
                               const char *family, const char *help)
{
    prometheus_family(out, family, "gauge", help);
    each (report, reports) {
        each (resource, report->resources) {
            if (resource->status == status) {
                begin_sample(out, family, labels[report - reports.items], "resource", resource->name);
                text_add(out, "1\n");
            }
        }
    }
}

/* Each gives NaN for no sample. */
static double cpu_limit(const struct report *report)
{
    return report->limits.cpus > 0 ? report->limits.cpus : NAN;
}

static double memory_limit(const struct report *report)
{
    return report->limits.memory_bytes ? (double)report->limits.memory_bytes : NAN;
}

static double exit_status(const struct report *report)
{
    if (report->exit.how == EXIT_NOT_KNOWN)
        return NAN;
    return report->exit.number + (report->exit.how == EXIT_BY_SIGNAL ? 128 : 0);
}

static void add_gauge(struct text *out, report_list reports, const char **labels,
                      double (*value_of)(const struct report *), const char *family, const char *help)
{
    prometheus_family(out, family, "gauge", help);
    each (report, reports) {
        if (!isnan(value_of(report))) {
            begin_sample(out, family, labels[report - reports.items], NULL, NULL);
            text_printf(out, "%.15g\n", value_of(report));
        }
    }
}

static void add_findings(struct text *out, report_list reports, const char **labels)
{
    prometheus_family(out, "oci_perf_finding", "gauge",
                      "Present for each cause that took a real share of the run so far, or ended it.");
    each (report, reports) {
        SCOPED_ARENA(scratch);
        finding_list findings = findings_of(&scratch, report);

        each (finding, findings) {
            begin_sample(out, "oci_perf_finding", labels[report - reports.items], "cause", cause_name(finding->cause));
            text_add(out, "1\n");
        }
    }
}

static void add_accounting(struct text *out, report_list reports, const char **labels, bool cadvisor)
{
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        add_resource(out, reports, labels, resource, cadvisor);
    add_resources_with(out, reports, labels, STATUS_SCALED, "oci_perf_resource_estimated",
                       "Present while a resource is an estimate.");
    add_resources_with(out, reports, labels, STATUS_INCOMPLETE, "oci_perf_resource_incomplete",
                       "Present while a resource is too low, or may be.");
    add_gauge(out, reports, labels, cpu_limit, "oci_perf_limit_cpus",
              "The tightest CPU limit, its own or an ancestor's.");
    add_gauge(out, reports, labels, memory_limit,
              cadvisor ? "container_spec_memory_limit_bytes" : "oci_perf_limit_memory_bytes",
              "The tightest memory limit, its own or an ancestor's.");
    add_gauge(out, reports, labels, exit_status, "oci_perf_run_exit_status",
              "How the run ended: its exit code, or 128 plus the signal.");
    add_findings(out, reports, labels);
}

void format_prometheus(struct text *out, report_list reports, const struct format_options *options)
{
    SCOPED_ARENA(scratch);
    const char *counts = options->cadvisor ? "container_perf_events_total" : "oci_perf_events_total";
    const char *coverage = options->cadvisor ? "container_perf_events_scaling_ratio" : "oci_perf_event_counted_ratio";
    const char **labels = NEW(&scratch, const char *, reports.count);

    for (size_t i = 0; i < reports.count; i++)
        labels[i] = run_labels(&scratch, &reports.items[i], options->cadvisor);
    prometheus_family(out, counts, "counter", "Perf events of one run of a container; the clocks count nanoseconds.");
    add_events(out, reports, labels, counts, COUNT);
    prometheus_family(out, coverage, "gauge",
                      "Share of its time in which the event had a counter; below 1 the count is an estimate.");
    add_events(out, reports, labels, coverage, COVERAGE);
    prometheus_family(out, "oci_perf_event_incomplete", "gauge", "Present while a count is too low, or may be.");
    add_events(out, reports, labels, "oci_perf_event_incomplete", IS_INCOMPLETE);

    add_accounting(out, reports, labels, options->cadvisor);
    prometheus_family(out, "oci_perf_metric", "gauge", "A metric of the profile, over the whole run so far.");
    each (report, reports) {
        each (metric, report->metrics) {
            if (status_has_value(metric->status)) {
                begin_sample(out, "oci_perf_metric", labels[report - reports.items], "metric",
                             metric_label(&scratch, metric));
                text_printf(out, "%.9g\n", metric->value);
            }
        }
    }
    prometheus_family(out, "oci_perf_run_duration_seconds", "gauge",
                      "How long the run has been counted, and its outcome.");
    each (report, reports) {
        begin_sample(out, "oci_perf_run_duration_seconds", labels[report - reports.items], "outcome",
                     outcome_name(report->outcome));
        text_printf(out, "%.6f\n", (double)report->duration_ns / SECOND);
    }
}
