/* Finding runs, live or stored. */
#pragma once

#include "query/catalogue.h"

/* Live runs first, then the stored ones, latest first. */
int query_each(const struct config *config, const struct query *query, report_visitor *visit, void *context,
               struct error *error);
/* At most `limit` of them, or with 0 all. */
int query_collect(struct arena *arena, const struct config *config, const struct query *query, size_t limit,
                  report_list *reports, struct error *error);
/* All the runs of that one's series, the oldest first; or just itself. */
int query_repeats(struct arena *arena, const struct config *config, const struct report *report, report_list *repeats,
                  struct error *error);
