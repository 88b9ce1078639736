/* Prometheus' text format. What was not measured has no sample. */
#include "base/clock.h"
#include "report/format.h"

#include <inttypes.h>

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
