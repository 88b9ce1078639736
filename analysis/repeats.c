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

void sample_sum_add(struct sample_sum *sum, struct sample one, struct interner *interner)
{
    struct sample *sample = &sum->sample;
    double distance = one.mean - sample->mean;

    sample->mean += distance / (double)++sample->count;
    sum->squares += distance * (one.mean - sample->mean);
    if (*one.unit && !same(one.unit, sample->unit))
        sample->unit = interner ? intern(interner, one.unit) : one.unit;
    sum->has_any_value |= status_has_value(one.status);
    sample->bound = MAX(sample->bound, one.bound);
    if (one.status > sample->status || (one.bound && one.status == sample->status)) {
        sample->status = one.status;
        sample->reason = interner ? intern(interner, one.reason) : one.reason;
    }
}

struct sample sample_sum_result(const struct sample_sum *sum)
{
    struct sample sample = sum->sample;

    sample.unit = sample.unit ?: "";
    if (sum->has_any_value && !status_has_value(sample.status))
        sample.reason = SOME_LACK_IT;
    if (sample.status > STATUS_SCALED)
        sample.bound = BOUND_NONE;
    sample.variance = sample.count > 1 ? sum->squares / (double)(sample.count - 1) : NAN;
    return sample;
}

struct sample sample_of(report_list reports, const char *name)
{
    struct sample_sum sum = {0};

    each (report, reports)
        sample_sum_add(&sum, sample_of_run(report, name), NULL);
    return sample_sum_result(&sum);
}

static double relative_error(struct sample sample)
{
    return sample.mean == 0 ? 0 : sqrt(sample.variance / (double)sample.count) / fabs(sample.mean);
}

static void divide_tables(table_list tables, size_t runs)
{
    each (table, tables)
        each (row, table->rows)
            row->value /= runs;
}

table_list mean_tables(struct arena *arena, report_list reports)
{
    struct interner interner = {.arena = arena};
    table_list tables = {0};

    each (report, reports)
        tables_add(&interner, &tables, report->tables, report == reports.items);
    divide_tables(tables, reports.count);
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

struct number_sum {
    struct sample_sum value;
    double setup, setup_error; /* already divided by the number of runs */
    bool lacks_setup;
};

struct mean_sum {
    struct interner interner;
    struct report mean;
    struct number_sum duration, *numbers;
    struct sample_sum *metrics;
};

struct mean_sum *mean_sum_new(struct arena *arena, const struct report *first, size_t runs)
{
    struct mean_sum *sum = NEW(arena, struct mean_sum, 1);

    sum->interner.arena = arena;
    sum->mean = report_copy(arena, first);
    report_drop_timeline(&sum->mean);
    if (runs > 1)
        sum->mean.incidents = (struct incidents){0};
    sum->mean.runs = runs;
    sum->mean.tables = (table_list){0};
    sum->mean.cpu_spread = 0;
    sum->numbers = NEW(arena, struct number_sum, report_number_count(first));
    sum->metrics = NEW(arena, struct sample_sum, first->metrics.count);
    return sum;
}

static void add_number(struct mean_sum *sum, struct number_sum *number, struct sample sample, struct setup_part setup)
{
    sample_sum_add(&number->value, sample, &sum->interner);
    number->lacks_setup |= !setup.is_known;
    number->setup += (double)setup.value / (double)sum->mean.runs;
    number->setup_error += (double)setup.error / (double)sum->mean.runs;
}

void mean_sum_add(struct mean_sum *sum, const struct report *run)
{
    SCOPED_ARENA(scratch);
    struct report *mean = &sum->mean;

    tables_add(&sum->interner, &mean->tables, run->tables, !sum->duration.value.sample.count);
    add_number(sum, &sum->duration, sample_of_run(run, "duration_time"), run->setup);
    for (size_t i = 0; i < report_number_count(mean); i++) {
        const char *name = report_number(mean, i)->name;
        const struct number *own = report_find_number(run, name);

        add_number(sum, &sum->numbers[i], sample_of_run(run, name), own ? own->setup : (struct setup_part){0});
    }
    for (size_t i = 0; i < mean->metrics.count; i++)
        sample_sum_add(&sum->metrics[i], sample_of_run(run, metric_label(&scratch, &mean->metrics.items[i])),
                       &sum->interner);
    mean->cpu_spread += run->cpu_spread / (double)mean->runs;
}

static struct setup_part mean_setup(const struct number_sum *number)
{
    return number->lacks_setup
               ? (struct setup_part){0}
               : (struct setup_part){true, count_round(number->setup), count_round(number->setup_error)};
}

struct report mean_sum_result(struct mean_sum *sum, report_list runs)
{
    struct report mean = sum->mean;

    mean.duration_ns = count_round(sum->duration.value.sample.mean);
    mean.setup = mean_setup(&sum->duration);
    divide_tables(mean.tables, mean.runs);
    for (size_t i = 0; i < report_number_count(&mean); i++) {
        struct number *number = report_number(&mean, i);
        struct sample sample = sample_sum_result(&sum->numbers[i].value);

        number->pmu_counts.count = 0;
        number->status = sample.status;
        number->reason = sample.reason;
        number->count.value = status_has_value(sample.status) ? count_round(sample.mean / number->scale) : 0;
        number->spread = relative_error(sample);
        number->is_upper_bound = sample.bound == BOUND_UPPER;
        number->setup = mean_setup(&sum->numbers[i]);
    }
    each (metric, mean.metrics) {
        struct sample sample = sample_sum_result(&sum->metrics[metric - mean.metrics.items]);

        metric->status = sample.status;
        metric->reason = sample.reason;
        metric->value = sample.mean;
        metric->spread = relative_error(sample);
    }
    each (run, runs) {
        if (run->stack_rounds.count)
            mean.stack_rounds = run->stack_rounds;
        keep_worst(&mean, run);
        if (!same(run->backend, mean.backend))
            mean.backend = NULL;
    }
    return mean;
}

struct report report_mean(struct arena *arena, report_list reports)
{
    struct mean_sum *sum = mean_sum_new(arena, reports.items, reports.count);

    each (report, reports)
        mean_sum_add(sum, report);
    return mean_sum_result(sum, reports);
}
