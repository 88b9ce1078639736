/* --by over the runs that match a query. */
#pragma once

#include "analysis/groups.h"
#include "config/config.h"
#include "query/criteria.h"

/*
 * Visits each group's sum; the group with the latest run comes first. Only the latest `limit` runs over all groups are
 * added, or all if that is 0. Fails as query_each does.
 */
int query_each_sum(const struct config *config, const struct query *query, struct grouping grouping, uint64_t limit,
                   report_visitor *visit, void *context, struct error *error);
