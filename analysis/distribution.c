#include "analysis/distribution.h"

#include "analysis/stalls.h"
#include "analysis/statistics.h"
#include "metrics/program.h"

#include <math.h>

/* The kernel charges memory to a cgroup in batches, and a disk moves pages. */
enum { MEMORY_STEP = 256 << 10, DISK_STEP = 4 << 10 };

/* The resolution of a number. A rate of one migration in a second is no finer than the one migration. */
static double step_of(const struct report *report, const char *name)
{
    SCOPED_ARENA(scratch);
    const struct number *event = report_find_number(report, name);
    double step = 0;

    each (metric, report->metrics) {
        if (!same(metric->name, name))
            continue;
        indexes inputs = program_inputs(&scratch, metric->program);
        each (input, inputs)
            if (*input < report->events.count && report->events.items[*input].count.value)
                step = fmax(step, fabs(metric->value) / (double)report->events.items[*input].count.value);
        return step;
    }
    if (event && same(event->unit, "bytes"))
        return event->kind == KIND_PEAK ? MEMORY_STEP : DISK_STEP;
    return event ? event->scale : 0;
}

void distribution_sum_add(struct distribution_sum *sum, struct sample one, double step, struct interner *interner)
{
    sum->values[sum->samples.sample.count] = one.mean;
    sum->step = fmax(sum->step, step);
    sum->most_certain = fmax(sum->most_certain, one.bound ? 0 : one.mean);
    sample_sum_add(&sum->samples, one, interner);
}

struct distribution distribution_sum_result(struct arena *arena, const struct distribution_sum *sum)
{
    struct distribution distribution = {sample_sum_result(&sum->samples), .median = NAN, .least = NAN, .most = NAN};
    size_t count = distribution.sample.count;

    if (!status_has_value(distribution.sample.status))
        return distribution;

    bool *is_outlier = NEW(arena, bool, count);
    for (size_t i = 0; i < count; i++) {
        distribution.least = fmin(distribution.least, sum->values[i]);
        distribution.most = fmax(distribution.most, sum->values[i]);
    }
    distribution.step = sum->step;
    distribution.most_certain = sum->most_certain;
    distribution.values = sum->values;
    distribution.median = median_of(sum->values, count);
    distribution.outliers = outliers_find(sum->values, count, sum->step, is_outlier);
    distribution.is_outlier = is_outlier;
    return distribution;
}

struct distribution distribution_of(struct arena *arena, report_list runs, const char *name)
{
    struct distribution_sum sum = DISTRIBUTION_SUM(arena, runs.count);

    each (run, runs)
        distribution_sum_add(&sum, sample_of_run(run, name), step_of(run, name), NULL);
    return distribution_sum_result(arena, &sum);
}

struct summarizing {
    strings names;
    struct distribution_sum *sums;
    struct mean_sum *mean;
    struct interner interner;
    double lost_ns, duration_ns;
};

static bool add_run(void *context, struct arena *arena, const struct report *run)
{
    struct summarizing *summarizing = context;

    (void)arena;
    each (name, summarizing->names)
        distribution_sum_add(&summarizing->sums[name - summarizing->names.items], sample_of_run(run, *name),
                             step_of(run, *name), &summarizing->interner);
    mean_sum_add(summarizing->mean, run);
    summarizing->lost_ns += stalls_of(run).ns[STALL_CPU_CONTENTION] + stolen_ns(run);
    summarizing->duration_ns += stalls_base_ns(run);
    return true;
}

struct side_summary side_summarize(struct arena *arena, const struct side *side, strings names)
{
    size_t runs = side_run_count(side);
    struct summarizing summarizing = {names, NEW(arena, struct distribution_sum, names.count),
                                      mean_sum_new(arena, side->runs.items, runs), .interner.arena = arena};
    struct distribution *distributions = NEW(arena, struct distribution, names.count);

    for (size_t i = 0; i < names.count; i++)
        summarizing.sums[i] = DISTRIBUTION_SUM(arena, runs);
    side_each_run(side, add_run, &summarizing);
    for (size_t i = 0; i < names.count; i++)
        distributions[i] = distribution_sum_result(arena, &summarizing.sums[i]);
    return (struct side_summary){distributions, mean_sum_result(summarizing.mean, side->runs),
                                 fmin(summarizing.lost_ns / fmax(summarizing.duration_ns, 1), 1)};
}

const struct report *side_typical_run(const struct side *side)
{
    SCOPED_ARENA(scratch);
    double median = distribution_of(&scratch, side->runs, DURATION).median;
    const struct report *nearest = side->runs.items;

    each (run, side->runs)
        if (fabs((double)run->duration_ns - median) < fabs((double)nearest->duration_ns - median))
            nearest = run;
    return nearest;
}
