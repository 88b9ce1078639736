/* --by: the sums of the runs that have a pod, a workload, a namespace or an image in common. */
#pragma once

#include "config/config.h"
#include "query/criteria.h"

struct grouping {
    const char *by; /* "pod", "workload", "namespace" or "image" */
    uint64_t limit; /* only the latest so many runs are added; 0 for all */
    /* For a list: the names of the only numbers that are wanted, up to NULL. The sums then also get `sum.causes`. */
    const char *const *only;
    bool with_setup; /* with `only`: the runtime's set-up is not subtracted */
};

/* Visits each group's sum, named after the group, the one with the latest run first. Fails as query_each does. */
int query_each_sum(const struct config *config, const struct query *query, struct grouping grouping,
                   report_visitor *visit, void *context, struct error *error);
