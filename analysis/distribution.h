/* The values that a number takes in the runs of a side, and their statistics. */
#pragma once

#include "analysis/side.h"

/* One number over the runs of one side. Unless the sample has a value, `values` is NULL and the rest is NaN. */
struct distribution {
    struct sample sample;
    const double *values; /* one for each run */
    const bool *is_outlier;
    size_t outliers;
    double median, least, most;
    double step;         /* the number's resolution */
    double most_certain; /* the highest value that is no upper bound; or 0 */
};

/* Collects a distribution from one sample for each run. Start with DISTRIBUTION_SUM. */
struct distribution_sum {
    double *values;
    struct sample_sum samples;
    double step, most_certain;
};

#define DISTRIBUTION_SUM(arena, runs) ((struct distribution_sum){.values = NEW(arena, double, runs)})

/* `interner` is as for sample_sum_add. */
void distribution_sum_add(struct distribution_sum *sum, struct sample one, double step, struct interner *interner);
struct distribution distribution_sum_result(struct arena *arena, const struct distribution_sum *sum);
/* Collects the number called `name` from each run. sample_of_run says which names there are. */
struct distribution distribution_of(struct arena *arena, report_list runs, const char *name);

/* All that a comparison takes from every run of a side, but for the rows of tables. */
struct side_summary {
    struct distribution *distributions; /* one for each name */
    struct report mean;
    double load; /* the share of its time, from 0 to 1, in which other processes or a hypervisor kept it from a CPU */
};

/* Takes one pass over the runs. */
struct side_summary side_summarize(struct arena *arena, const struct side *side, strings names);
/* The run whose duration is nearest to the median. The side must have no stream. */
const struct report *side_typical_run(const struct side *side);
