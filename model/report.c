#include "model/report.h"

#include "base/clock.h"
#include "metrics/program.h"
#include "pmu/syntax.h"

#include <math.h>
#include <signal.h>

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {"complete", "running", "partial", "skipped"};

    return names[outcome];
}

const char *label_value(label_list labels, const char *key)
{
    each (label, labels)
        if (same(label->key, key))
            return label->value;
    return NULL;
}

struct report report_copy(struct arena *arena, const struct report *report)
{
    struct report copy = *report;

    copy.events.items = arena_copy(arena, report->events.items, report->events.count, sizeof *copy.events.items);
    copy.resources.items =
        arena_copy(arena, report->resources.items, report->resources.count, sizeof *copy.resources.items);
    copy.metrics.items = arena_copy(arena, report->metrics.items, report->metrics.count, sizeof *copy.metrics.items);
    return copy;
}

struct report report_copy_totals(struct arena *arena, const struct report *report)
{
    struct report copy = report_copy(arena, report);

    copy.timeline = (struct timeline){0};
    copy.attribution = (struct attribution){0};
    for (size_t i = 0; i < report_number_count(&copy); i++) {
        report_number(&copy, i)->pmu_counts.count = 0;
        report_number(&copy, i)->points = NULL;
    }
    return copy;
}

void report_add_resources(struct arena *arena, struct report *report, const char *reason)
{
    if (report->resources.count)
        return;
    report->resources = (number_list){NEW(arena, struct number, RESOURCE_COUNT), RESOURCE_COUNT};
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        const struct number_type *type = &resource_types[i];

        report->resources.items[i] = (struct number){type->name, type->unit,        reason, STATUS_INVALID, .group = -1,
                                                     .scale = 1, .kind = type->kind};
    }
}

const struct number *report_resource(const struct report *report, size_t resource)
{
    static const struct number absent = {"", "", "it is not in the report", STATUS_INVALID, .scale = 1};

    return resource < report->resources.count ? &report->resources.items[resource] : &absent;
}

uint64_t resource_value(const struct report *report, enum resource resource)
{
    const struct number *number = report_resource(report, resource);

    return status_has_value(number->status) ? number->count.value : 0;
}

bool report_has_nonzero_exit(const struct report *report)
{
    return exit_is_nonzero(report->exit) || report->exit_status || report->sum.failed || report->never_started;
}

unsigned report_unexplained_signal(const struct report *report)
{
    struct exit_state exit = report->exit;

    if (exit.how == EXIT_NOT_KNOWN && !report_has_failed_command(report))
        exit = (struct exit_state){EXIT_BY_CODE, .number = report->exit_status};

    unsigned signal = exit.stopper == STOPPER_NOT_KNOWN ? exit_signal(exit) : 0;
    return signal == SIGTERM || signal == SIGINT || (signal == SIGKILL && !resource_value(report, RESOURCE_OOM_KILLS))
               ? signal
               : 0;
}

bool report_has_failed(const struct report *report)
{
    return report_has_nonzero_exit(report) && report->exit.stopper != STOPPER_ENGINE &&
           !report_unexplained_signal(report);
}

bool report_has_failed_command(const struct report *report)
{
    return same(report->run_id, STAT_RUN_ID) && report->exit_status && !exit_is_nonzero(report->exit);
}

bool report_has_finished(const struct report *report)
{
    return report->outcome == OUTCOME_COMPLETE && !report_has_nonzero_exit(report) && !report->was_interrupted &&
           !resource_value(report, RESOURCE_OOM_KILLS);
}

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

static const struct number *worse(const struct number *worst, const struct number *other)
{
    return !worst || other->status > worst->status ? other : worst;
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
static bool mixes_levels_with_clock(const struct report *report, indexes inputs)
{
    bool has_clock = false, has_other = false;

    each (input, inputs) {
        const char *name = *input < report->events.count ? report->events.items[*input].name : "";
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
        indexes inputs = program_inputs(&scratch, metric->program);
        indexes resources = program_resources(&scratch, metric->program);
        const struct number *worst = NULL;

        each (input, inputs)
            if (*input < report->events.count)
                worst = worse(worst, &report->events.items[*input]);
        each (resource, resources)
            worst = worse(worst, report_resource(report, *resource));
        if (mixes_levels_with_clock(report, inputs))
            worst = worse(worst, &mixed_levels);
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
    if (report->attribution.is_wanted && status_has_value(report->attribution.status)) {
        report->attribution.status = STATUS_INCOMPLETE;
        report->attribution.reason = reason;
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

const struct number *report_find_number(const struct report *report, const char *name)
{
    each (event, report->events)
        if (same(event->name, name))
            return event;
    each (resource, report->resources)
        if (same(resource->name, name))
            return resource;
    return NULL;
}

const struct number *report_find_count(const struct report *report, const char *name)
{
    each (event, report->events)
        if (number_is_named(event, name) && event->status <= STATUS_SCALED)
            return event;
    return NULL;
}

const char *metric_label(struct arena *arena, const struct report_metric *metric)
{
    return metric->pmu ? arena_printf(arena, "%s/%s/", metric->pmu, metric->name) : metric->name;
}

const struct report_metric *report_find_metric(const struct report *report, const char *label)
{
    SCOPED_ARENA(scratch);

    each (metric, report->metrics)
        if (same(metric_label(&scratch, metric), label))
            return metric;
    return NULL;
}

int compare_starts(const void *a, const void *b)
{
    return ORDER(((const struct report *)a)->started, ((const struct report *)b)->started);
}

const char *report_title(struct arena *arena, const struct report *report)
{
    return container_title(arena, &report->container);
}

const char *exit_format(struct arena *arena, const struct report *report)
{
    if (report->never_started)
        return "never started";
    if (report->exit.how == EXIT_BY_SIGNAL)
        return arena_printf(arena, "signal %u", report->exit.number);
    if (report->exit.how == EXIT_BY_CODE)
        return arena_printf(arena, "exit %u", report->exit.number);
    return report->exit_status && !report_has_failed_command(report)
               ? arena_printf(arena, "exit %u", report->exit_status)
               : NULL;
}
