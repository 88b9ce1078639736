/* From a report to its JSON. */
#include "analysis/findings.h"
#include "base/clock.h"
#include "store/codec.h"

#include <math.h>

enum { VALUE_DIGITS = 15, RATE_DIGITS = 4 };

static void put_if_known(struct json_writer *writer, const char *key, const char *text)
{
    if (text)
        put_string(writer, key, text);
}

static void put_container(struct json_writer *writer, const struct container *container)
{
    put_object(writer, "container");
    put_string(writer, "id", container->id);
    put_string(writer, "name", container->name);
    put_string(writer, "image", container->image);
    put_if_known(writer, "image_id", container->image_id);
    put_if_known(writer, "image_digest", container->image_digest);
    if (container->pod.name || container->pod.namespace || container->pod.uid || container->pod.workload) {
        put_object(writer, "pod");
        put_string(writer, "namespace", container->pod.namespace);
        put_string(writer, "name", container->pod.name);
        put_string(writer, "uid", container->pod.uid);
        put_if_known(writer, "workload", container->pod.workload);
        put_if_known(writer, "podman_name", container->pod.podman_name);
        end_object(writer);
    } else {
        put_null(writer, "pod");
    }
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
    put_string(writer, "id", report->run_id);
    put_string(writer, "outcome", outcome_name(report->outcome));
    put_string(writer, "reason", report->reason);
    put_string(writer, "backend", report->backend);
    put_string(writer, "profile", report->profile);
    put_string(writer, "cgroup", report->cgroup);
    put_string(writer, "started", time_format(&scratch, report->started));
    put_string(writer, "ended", report->outcome == OUTCOME_RUNNING ? NULL : time_format(&scratch, report->ended));
    put_u64(writer, "duration_ns", report->duration_ns);
    if (report->setup.is_known)
        put_u64(writer, "setup_ns", report->setup.value);
    else
        put_null(writer, "setup_ns");
    if (report->delay_ns)
        put_u64(writer, "delay_ns", report->delay_ns);
    put_exit(writer, report->exit);
    if (report->exit.stopper == STOPPER_NOT_KNOWN)
        put_null(writer, "stopped_by_engine");
    else
        put_bool(writer, "stopped_by_engine", report->exit.stopper == STOPPER_ENGINE);
    if (report->never_started)
        put_bool(writer, "never_started", true);
    if (report->cpu_spread > 0)
        put_double(writer, "cpu_spread", report->cpu_spread, RATE_DIGITS);
    put_strings(writer, "notes", report->notes);
    put_if_known(writer, "process_key", report->process_key);
    if (report->boot.id) {
        put_string(writer, "boot_id", report->boot.id);
        put_u64(writer, "started_after_boot_ns", report->boot.started_ns);
    }
    put_if_known(writer, "series", report->series);
    put_if_known(writer, "title", report->title);
    put_if_known(writer, "side", report->side);
    if (report->knows_options)
        put_strings(writer, "options", report->options);
    if (report->was_interrupted)
        put_bool(writer, "interrupted", true);
    if (report->looks)
        put_u64(writer, "looks", report->looks);
    put_if_known(writer, "only_cpu", report->only_cpu);
    if (report->labels.count) {
        put_object(writer, "labels");
        each (label, report->labels)
            put_string(writer, label->key, label->value);
        end_object(writer);
    }
    if (report->exit_status)
        put_u64(writer, "exit_status", report->exit_status);
    if (report->runs)
        put_u64(writer, "runs", report->runs);
    if (report->sum.duration_ns) {
        put_u64(writer, "summed_duration_ns", report->sum.duration_ns);
        put_u64(writer, "failed_runs", report->sum.failed);
    }
    end_object(writer);
}

static void put_count(struct json_writer *writer, const struct count *count, bool has_value, double scale)
{
    if (!has_value) {
        put_null(writer, "value");
        put_null(writer, "raw");
    } else if (scale == 1) {
        put_u64(writer, "value", count->value);
        put_u64(writer, "raw", count->raw);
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
        if (status_has_value(resource->status))
            put_u64(writer, "value", resource->count.value);
        else
            put_null(writer, "value");
        if (resource->is_upper_bound)
            put_bool(writer, "upper_bound", true);
        put_setup(writer, resource);
        put_string(writer, "unit", resource->unit);
        put_string(writer, "reason", resource->reason);
        end_object(writer);
    }
    end_array(writer);
    limits_put(writer, "limits", &report->limits);
}

static void put_attribution(struct json_writer *writer, const struct attribution *attribution)
{
    put_object(writer, "attribution");
    put_string(writer, "status", status_name(attribution->status));
    put_string(writer, "reason", attribution->reason);
    end_object(writer);
    if (!status_has_value(attribution->status)) {
        put_null(writer, "commands");
        put_null(writer, "waits");
        return;
    }
    put_array(writer, "commands");
    each (command, attribution->commands) {
        put_object(writer, NULL);
        put_string(writer, "name", command->name);
        put_u64(writer, "cpu_ns", command->cpu_ns);
        end_object(writer);
    }
    end_array(writer);
    put_array(writer, "waits");
    each (wait, attribution->waits) {
        put_object(writer, NULL);
        put_string(writer, "behind", behind_name(wait->behind));
        put_string(writer, "id", wait->id);
        put_string(writer, "name", wait->name);
        put_u64(writer, "wait_ns", wait->wait_ns);
        end_object(writer);
    }
    end_array(writer);
}

static void put_findings(struct json_writer *writer, const struct report *report)
{
    SCOPED_ARENA(scratch);

    findings_put(writer, findings_of(&scratch, report));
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
    put_u64(writer, "schema", REPORT_SCHEMA);
    put_container(writer, &report->container);
    put_run(writer, report);
    put_object(writer, "host");
    put_string(writer, "name", report->host.name);
    put_string(writer, "kernel", report->host.kernel);
    put_string(writer, "cpu", report->host.cpu);
    end_object(writer);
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
    if (report->attribution.is_wanted)
        put_attribution(writer, &report->attribution);
    put_findings(writer, report);
    if (report->judgement)
        judgement_put(writer, "comparison", report->judgement);
    if (report->timeline.readings)
        put_timeline(writer, report);
}

void report_put(struct json_writer *writer, const struct report *report)
{
    put_object(writer, NULL);
    report_put_members(writer, report);
    end_object(writer);
}
