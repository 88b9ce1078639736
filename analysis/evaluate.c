#include "analysis/evaluate.h"

#include "base/clock.h"
#include "pmu/syntax.h"

#include <math.h>

void metric_evaluate(struct report_metric *metric, const struct program_values *values, const struct number *worst)
{
    metric->status = worst ? worst->status : STATUS_COUNTED;
    metric->reason = worst ? worst->reason : NULL;
    metric->value = program_run(metric->program, values) * metric->scale;
    if (status_has_value(metric->status) && !isfinite(metric->value)) {
        metric->status = STATUS_UNDEFINED;
        metric->reason = "its formula divides by zero";
    } else if (metric->status == STATUS_SCALED && metric->split) {
        metric->reason = "an estimate: its events do not fit the PMU together, and were counted at different times";
    }
    metric->over_threshold =
        metric->threshold && status_has_value(metric->status) && program_run(metric->threshold, values) > 0;
}

/* Like perf, formulas see counts before an alias's .scale. */
static double formula_value(const struct number *number)
{
    return status_has_value(number->status) ? (double)number->count.value : NAN;
}

number_pointers metric_inputs(struct arena *arena, const struct report *report, const struct report_metric *metric)
{
    indexes events = program_inputs(arena, metric->program), resources = program_resources(arena, metric->program);
    number_pointers inputs = {0};

    each (event, events)
        if (*event < report->events.count)
            *PUSH(arena, &inputs) = &report->events.items[*event];
    each (resource, resources)
        *PUSH(arena, &inputs) = report_resource(report, *resource);
    return inputs;
}

size_t metric_index(report_metric_list metrics, const struct report_metric *wanted)
{
    each (metric, metrics)
        if (same(metric->name, wanted->name) && same(metric->pmu, wanted->pmu))
            return (size_t)(metric - metrics.items);
    return metrics.count;
}

bool name_has_one_level(const char *name)
{
    const char *modifiers = name + strlen(name);

    while (modifiers > name && strchr(MODIFIER_LETTERS, modifiers[-1]))
        modifiers--;
    if (modifiers == name || !strchr(":/", modifiers[-1]))
        return false;
    return !strchr(modifiers, 'u') != !strchr(modifiers, 'k');
}

/* As in cycles:u / task-clock:u, which is what "ghz" becomes for an ordinary user. */
static bool mixes_levels_with_clock(number_pointers inputs)
{
    bool has_clock = false, has_other = false;

    each (input, inputs) {
        const char *name = (*input)->name;
        bool is_clock = starts_with(name, "task-clock") || starts_with(name, "cpu-clock");

        has_clock |= is_clock && name_has_one_level(name);
        has_other |= !is_clock && name_has_one_level(name);
    }
    return has_clock && has_other;
}

void report_evaluate(struct report *report)
{
    static const struct number mixed_levels = {
        .status = STATUS_INCOMPLETE,
        .reason =
            "its clock has both user and kernel time, whatever its name says, and its other event only one of them"};
    SCOPED_ARENA(scratch);
    double *counts = NEW(&scratch, double, report->events.count);
    struct program_values values = {counts, report->events.count, .seconds = (double)report->duration_ns / SECOND};

    for (size_t i = 0; i < report->events.count; i++)
        counts[i] = formula_value(&report->events.items[i]);
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        values.resources[i] = formula_value(report_resource(report, i));
    each (metric, report->metrics) {
        number_pointers inputs = metric_inputs(&scratch, report, metric);
        const struct number *worst = NULL;

        each (input, inputs)
            if (!worst || (*input)->status > worst->status)
                worst = *input;
        if (worst && worst->status < mixed_levels.status && mixes_levels_with_clock(inputs))
            worst = &mixed_levels;
        if (metric->program)
            metric_evaluate(metric, &values, worst);
    }
}

static void mark_all_incomplete(number_list numbers, const char *reason)
{
    each (number, numbers) {
        if (status_has_value(number->status)) {
            number->status = STATUS_INCOMPLETE;
            number->reason = reason;
            number->is_upper_bound = false;
        }
    }
}

void report_mark_accounting_incomplete(struct report *report, const char *reason)
{
    mark_all_incomplete(report->resources, reason);
    each (table, report->tables) {
        if (status_has_value(table->status)) {
            table->status = STATUS_INCOMPLETE;
            table->reason = reason;
        }
    }
    report_evaluate(report);
}

void report_mark_incomplete(struct report *report, const char *reason)
{
    mark_all_incomplete(report->events, reason);
    report_mark_accounting_incomplete(report, reason);
}

void report_doubt_duration(struct report *report, const char *reason)
{
    each (event, report->events) {
        if (event->status == STATUS_COUNTED && starts_with(event->name, "duration_time")) {
            event->status = STATUS_SCALED;
            event->reason = reason;
        }
    }
    each (metric, report->metrics) {
        if (status_has_value(metric->status) && program_reads_duration(metric->program)) {
            metric->status = STATUS_INCOMPLETE;
            metric->reason = reason;
        }
    }
}
