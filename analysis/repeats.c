#include "analysis/repeats.h"

#include "metrics/program.h"
#include "model/copy.h"
#include "model/ending.h"

#include <math.h>

struct sample sample_of_run(const struct report *report, const char *name)
{
    const struct number *event = report_find_number(report, name);

    if (report->outcome == OUTCOME_SKIPPED)
        return (struct sample){.status = STATUS_INVALID, .reason = report->reason ?: "the run was skipped", .unit = ""};
    /* A profile may have had a metric of a resource's name before there were resources. */
    bool is_resource = event == report_resource(report, resource_find(name));
    const struct report_metric *metric = !event || is_resource ? report_find_metric(report, name) : NULL;
    if (metric) {
        SCOPED_ARENA(scratch);
        struct sample sample = {1, metric->value, 0, metric->status, metric->reason, .unit = metric->unit};
        indexes resources = program_resources(&scratch, metric->program);

        each (resource, resources)
            if (report_resource(report, *resource)->is_upper_bound)
                sample.bound = BOUND_IN_FORMULA;
        return sample;
    }
    if (event) {
        enum bound_kind bound = event->is_upper_bound ? BOUND_UPPER : BOUND_NONE;
        return (struct sample){1, number_value(event), 0, event->status, event->reason, event->unit, bound};
    }
    if (same(name, "duration_time"))
        return (struct sample){1, (double)report->duration_ns, 0, STATUS_COUNTED, .unit = "ns"};
    return (struct sample){.status = STATUS_INVALID, .reason = "it is not in the report", .unit = ""};
}

struct sample samples_merge(const struct sample *samples, size_t count)
{
    struct sample sample = {.unit = ""};
    double squares = 0;
    bool any_value = false;

    for (size_t i = 0; i < count; i++) {
        const struct sample one = samples[i];
        double distance = one.mean - sample.mean;

        sample.mean += distance / (double)++sample.count;
        squares += distance * (one.mean - sample.mean);
        sample.unit = *one.unit ? one.unit : sample.unit;
        any_value |= status_has_value(one.status);
        sample.bound = MAX(sample.bound, one.bound);
        if (one.status > sample.status || (one.bound && one.status == sample.status)) {
            sample.status = one.status;
            sample.reason = one.reason;
        }
    }
    if (any_value && !status_has_value(sample.status))
        sample.reason = SOME_LACK_IT;
    if (sample.status > STATUS_SCALED)
        sample.bound = BOUND_NONE;
    sample.variance = sample.count > 1 ? squares / (double)(sample.count - 1) : NAN;
    return sample;
}

struct sample sample_of(report_list reports, const char *name)
{
    SCOPED_ARENA(scratch);
    struct sample *samples = NEW(&scratch, struct sample, reports.count);

    each (report, reports)
        samples[report - reports.items] = sample_of_run(report, name);
    return samples_merge(samples, reports.count);
}

static double relative_error(struct sample sample)
{
    return sample.mean == 0 ? 0 : sqrt(sample.variance / (double)sample.count) / fabs(sample.mean);
}

/* The mean set-up of the number called `name`, or of the duration if `name` is NULL. */
static struct setup_part mean_setup(report_list reports, const char *name)
{
    double value = 0, error = 0;

    each (report, reports) {
        const struct number *event = report_find_number(report, name);
        struct setup_part part = name && event ? event->setup : report->setup;

        if (!part.is_known || (name && !event))
            return (struct setup_part){0};
        value += (double)part.value / (double)reports.count;
        error += (double)part.error / (double)reports.count;
    }
    return (struct setup_part){true, count_round(value), count_round(error)};
}

table_list mean_tables(struct arena *arena, report_list reports)
{
    struct interner interner = {.arena = arena};
    table_list tables = {0};

    each (report, reports)
        tables_add(&interner, &tables, report->tables, report == reports.items);
    each (table, tables)
        each (row, table->rows)
            row->value /= reports.count;
    return tables;
}

static int badness_of_exit(const struct report *report)
{
    if (exit_is_nonzero(report->exit))
        return report_has_failed(report) ? 3 : 2;
    return report->exit.how == EXIT_NOT_KNOWN;
}

/* What went wrong in one run must not be averaged away. */
static void keep_worst(struct report *mean, const struct report *report)
{
    if (badness_of_exit(report) > badness_of_exit(mean))
        mean->exit = report->exit;
    mean->exit_status = mean->exit_status ?: report->exit_status;
    mean->never_started |= report->never_started;
    mean->limits.hung_at_memory_limit |= report->limits.hung_at_memory_limit;
    if (report->outcome > mean->outcome) {
        mean->outcome = report->outcome;
        mean->reason = report->reason;
    }
    for (enum resource i = 0; i < mean->resources.count; i++) {
        struct count *count = &mean->resources.items[i].count;

        if (resource_is_kill_or_refusal(i) && resource_value(report, i))
            count->value = MAX(count->value, 1);
    }
}

struct report report_mean(struct arena *arena, report_list reports)
{
    struct report mean = report_copy(arena, reports.items);

    report_drop_timeline(&mean);
    if (reports.count > 1)
        mean.incidents = (struct incidents){0};
    mean.runs = reports.count;
    mean.duration_ns = count_round(sample_of(reports, "duration_time").mean);
    mean.setup = mean_setup(reports, NULL);
    mean.tables = mean_tables(arena, reports);
    each (report, reports)
        if (report->stack_rounds.count)
            mean.stack_rounds = report->stack_rounds;
    for (size_t i = 0; i < report_number_count(&mean); i++) {
        struct number *number = report_number(&mean, i);
        struct sample sample = sample_of(reports, number->name);

        number->pmu_counts.count = 0;
        number->status = sample.status;
        number->reason = sample.reason;
        number->count.value = status_has_value(sample.status) ? count_round(sample.mean / number->scale) : 0;
        number->spread = relative_error(sample);
        number->is_upper_bound = sample.bound == BOUND_UPPER;
        number->setup = mean_setup(reports, number->name);
    }
    each (metric, mean.metrics) {
        struct sample sample = sample_of(reports, metric_label(arena, metric));

        metric->status = sample.status;
        metric->reason = sample.reason;
        metric->value = sample.mean;
        metric->spread = relative_error(sample);
    }
    mean.cpu_spread = 0;
    each (report, reports) {
        mean.cpu_spread += report->cpu_spread / (double)reports.count;
        keep_worst(&mean, report);
        if (!same(report->backend, mean.backend))
            mean.backend = NULL;
    }
    return mean;
}
