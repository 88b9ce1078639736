/* Lists the runs, live or stored, that match a query. */
#pragma once

#include "query/finder.h"

/* Visits the live runs and then the stored runs, latest first. Fails if run_dir or the store cannot be listed. */
int query_each(const struct config *config, const struct query *query, report_visitor *visit, void *context,
               struct error *error);
/* Like query_each, but sets `reports` to the first `limit` runs, or to all of them if `limit` is 0. */
int query_collect(struct arena *arena, const struct config *config, const struct query *query, size_t limit,
                  report_list *reports, struct error *error);
/* Sets `repeats` to all runs with the report's `series`, oldest first; or to the report alone if there are none. */
int query_repeats(struct arena *arena, const struct config *config, const struct report *report, report_list *repeats,
                  struct error *error);
