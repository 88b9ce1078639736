/* --by: the sums of the runs that have a pod, a workload, a namespace or an image in common. */
#pragma once

#include "config/config.h"
#include "query/criteria.h"

struct grouping {
    const char *by; /* must be "pod", "workload", "namespace" or "image". Runs that lack it form a group "(no BY)". */
    uint64_t limit; /* only the latest N runs over all groups are added; 0 for all */
    /*
     * NULL for whole sums. For `ls --by`, a NULL-terminated list of the events and metrics to sum. Resources and tables
     * are then left out, and the sum's `sum.causes` has the causes of the findings of all its runs.
     */
    const char *const *only;
    bool with_setup; /* unless this is true, the runtime's set-up is subtracted from each run that knows it */
};

/* Visits each group's sum, named after the group. The group with the latest run comes first. Fails as query_each does.
 */
int query_each_sum(const struct config *config, const struct query *query, struct grouping grouping,
                   report_visitor *visit, void *context, struct error *error);
