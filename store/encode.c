/* From a report to its JSON. */
#include "analysis/findings.h"
#include "base/clock.h"
#include "store/codec.h"
#include "store/history_codec.h"
#include "store/table_codec.h"

#include <math.h>

enum { VALUE_DIGITS = 15, RATE_DIGITS = 4 };

static void put_if_known(struct json_writer *writer, const char *key, bool is_known, uint64_t value)
{
    if (is_known)
        put_u64(writer, key, value);
    else
        put_null(writer, key);
}

static void put_container(struct json_writer *writer, const struct container *container)
{
    put_object(writer, "container");
    put_fields(writer, container_fields, container);
    if (container->pod.name || container->pod.namespace || container->pod.uid || container->pod.workload)
        put_struct(writer, "pod", pod_fields, container);
    else
        put_null(writer, "pod");
    end_object(writer);
}

static void put_exit(struct json_writer *writer, struct exit_state exit)
{
    if (exit.how == EXIT_NOT_KNOWN) {
        put_null(writer, "exit");
        return;
    }
    put_object(writer, "exit");
    put_index(writer, "code", exit.how == EXIT_BY_CODE ? (int)exit.number : -1);
    put_index(writer, "signal", exit.how == EXIT_BY_SIGNAL ? (int)exit.number : -1);
    end_object(writer);
}

static void put_run(struct json_writer *writer, const struct report *report)
{
    SCOPED_ARENA(scratch);

    put_object(writer, "run");
    put_string(writer, "outcome", outcome_name(report->outcome));
    put_string(writer, "started", time_format(&scratch, report->started));
    put_string(writer, "ended",
               report->outcome == OUTCOME_RUNNING && !report->is_window ? NULL : time_format(&scratch, report->ended));
    put_fields(writer, run_fields, report);
    put_if_known(writer, "setup_ns", report->setup.is_known, report->setup.value);
    put_exit(writer, report->exit);
    if (report->exit.stopper == STOPPER_NOT_KNOWN)
        put_null(writer, "stopped_by_engine");
    else
        put_bool(writer, "stopped_by_engine", report->exit.stopper == STOPPER_ENGINE);
    if (report->cpu_spread > 0)
        put_double(writer, "cpu_spread", report->cpu_spread, RATE_DIGITS);
    if (report->knows_options && !report->options.items)
        put_strings(writer, "options", report->options);
    if (report->labels.count) {
        put_object(writer, "labels");
        each (label, report->labels)
            put_string(writer, label->key, label->value);
        end_object(writer);
    }
    if (report->now.is_known)
        put_double(writer, "cpus_now", report->now.cpus, RATE_DIGITS);
    if (report->now.is_estimate)
        put_bool(writer, "cpus_now_is_estimate", true);
    if (report->sum.duration_ns)
        put_u64(writer, "failed_runs", report->sum.failed);
    if (report->sum.causes) {
        put_array(writer, "causes");
        for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
            if (report->sum.causes >> cause & 1)
                put_string(writer, NULL, cause_name(cause));
        end_array(writer);
    }
    end_object(writer);
}

static void put_count(struct json_writer *writer, const struct count *count, bool has_value, double scale)
{
    if (!has_value || scale == 1) {
        put_if_known(writer, "value", has_value, count->value);
        put_if_known(writer, "raw", has_value, count->raw);
    } else {
        put_double(writer, "value", (double)count->value * scale, VALUE_DIGITS);
        put_u64(writer, "raw", count->raw);
        put_u64(writer, "count", count->value);
    }
    put_u64(writer, "enabled_ns", count->enabled_ns);
    put_u64(writer, "running_ns", count->running_ns);
}

static void put_setup(struct json_writer *writer, const struct number *event)
{
    const struct setup_part *setup = &event->setup;

    if (!setup->is_known || !status_has_value(event->status)) {
        put_null(writer, "setup");
        return;
    }
    if (event->scale == 1) {
        put_u64(writer, "setup", setup->value);
    } else {
        put_double(writer, "setup", (double)setup->value * event->scale, VALUE_DIGITS);
        put_u64(writer, "setup_count", setup->value);
    }
    put_string(writer, "setup_status", status_name(setup->error ? STATUS_SCALED : STATUS_COUNTED));
    if (setup->error)
        put_u64(writer, "setup_error", setup->error);
}

static void put_event(struct json_writer *writer, const struct number *event)
{
    put_object(writer, NULL);
    put_string(writer, "name", event->name);
    put_string(writer, "status", status_name(event->status));
    put_count(writer, &event->count, status_has_value(event->status), event->scale);
    put_setup(writer, event);
    put_string(writer, "unit", event->unit);
    if (event->scale != 1)
        put_double(writer, "scale", event->scale, 17);
    put_index(writer, "group", event->group);
    put_string(writer, "reason", event->reason);
    if (event->pmu_counts.count) {
        put_array(writer, "pmus");
        each (on_pmu, event->pmu_counts) {
            put_object(writer, NULL);
            put_string(writer, "pmu", on_pmu->pmu);
            put_count(writer, &on_pmu->count,
                      status_has_value(event->status) && (on_pmu->count.running_ns || !on_pmu->count.enabled_ns),
                      event->scale);
            end_object(writer);
        }
        end_array(writer);
    }
    end_object(writer);
}

static void put_metric(struct json_writer *writer, const struct report_metric *metric)
{
    put_object(writer, NULL);
    put_string(writer, "name", metric->name);
    if (metric->pmu)
        put_string(writer, "pmu", metric->pmu);
    put_string(writer, "status", status_name(metric->status));
    put_double(writer, "value", status_has_value(metric->status) ? metric->value : NAN, VALUE_DIGITS);
    put_string(writer, "unit", metric->unit);
    put_string(writer, "reason", metric->reason);
    if (metric->program)
        put_string(writer, "program", metric->program);
    if (metric->program && metric->scale != 1)
        put_double(writer, "scale", metric->scale, VALUE_DIGITS);
    if (metric->split)
        put_bool(writer, "split", true);
    if (metric->threshold) {
        put_string(writer, "threshold", metric->threshold);
        put_bool(writer, "over_threshold", metric->over_threshold);
    }
    end_object(writer);
}

static void put_resources(struct json_writer *writer, const struct report *report)
{
    put_array(writer, "resources");
    each (resource, report->resources) {
        put_object(writer, NULL);
        put_string(writer, "name", resource->name);
        put_string(writer, "status", status_name(resource->status));
        put_if_known(writer, "value", status_has_value(resource->status), resource->count.value);
        if (resource->is_upper_bound)
            put_bool(writer, "upper_bound", true);
        put_setup(writer, resource);
        put_string(writer, "unit", resource->unit);
        put_string(writer, "reason", resource->reason);
        if (resource - report->resources.items >= RESOURCE_COUNT) {
            put_string(writer, "kind", resource->kind == KIND_PEAK ? "peak" : "counter");
            put_string(writer, "description", resource->description);
        }
        end_object(writer);
    }
    end_array(writer);
    limits_put(writer, "limits", &report->limits);
    requests_put(writer, &report->requests);
    demand_put(writer, &report->demand);
}

static void put_stack_rounds(struct json_writer *writer, const struct report *report)
{
    put_object(writer, "stack_rounds");
    put_u64(writer, "rounds", report->stack_rounds.count);
    writer->line_depth += writer->line_depth > 0;
    tables_put(writer, report->stack_rounds.tables);
    end_object(writer);
    writer->line_depth -= writer->line_depth > 0;
}

static void put_rates(struct json_writer *writer, const char *key, const struct report *report,
                      const struct number *number)
{
    uint64_t step = report->timeline.step_ns;

    if (!number->points || !status_has_value(number->status)) {
        put_null(writer, key);
        return;
    }
    put_array(writer, key);
    for (size_t i = 0; i < timeline_points(step, report->duration_ns); i++)
        put_double(writer, NULL, number->points[i] / timeline_seconds(step, report->duration_ns, i), RATE_DIGITS);
    end_array(writer);
}

static void put_timeline(struct json_writer *writer, const struct report *report)
{
    put_object(writer, "timeline");
    put_u64(writer, "step_ns", report->timeline.step_ns);
    put_u64(writer, "readings", report->timeline.readings);
    put_array(writer, "rates");
    each (event, report->events)
        put_rates(writer, NULL, report, event);
    end_array(writer);
    put_object(writer, "resources");
    each (resource, report->resources)
        if (resource->count.value)
            put_rates(writer, resource->name, report, resource);
    end_object(writer);
    end_object(writer);
}

void report_put_members(struct json_writer *writer, const struct report *report)
{
    SCOPED_ARENA(scratch);

    put_u64(writer, "schema", REPORT_SCHEMA);
    put_container(writer, &report->container);
    put_run(writer, report);
    put_struct(writer, "host", host_fields, report);
    put_array(writer, "events");
    each (event, report->events)
        put_event(writer, event);
    end_array(writer);
    put_array(writer, "metrics");
    each (metric, report->metrics)
        put_metric(writer, metric);
    end_array(writer);
    if (report->resources.count)
        put_resources(writer, report);
    if (report->tables.count)
        tables_put(writer, report->tables);
    if (report->stack_rounds.count)
        put_stack_rounds(writer, report);
    findings_put(writer, findings_of(&scratch, report));
    incidents_put(writer, &report->incidents);
    if (report->judgement)
        judgement_put(writer, "comparison", report->judgement);
    if (report->timeline.readings)
        put_timeline(writer, report);
    history_put(writer, report);
}

void report_put(struct json_writer *writer, const struct report *report)
{
    put_object(writer, NULL);
    report_put_members(writer, report);
    end_object(writer);
}
