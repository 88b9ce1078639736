/* Finding runs, live or stored. A file that cannot be read is named in a warning and passed over. */
#pragma once

#include "query/live.h"

/* NULL or 0 selects all. */
struct query {
    const char *container;                      /* an id in full */
    const char *run;                            /* a run's id, or its start */
    const char *name, *image, *namespace, *pod; /* globs */
    const char *series;
    uint64_t since, until; /* the run overlaps this time */
    bool fresh;            /* live runs are read now */
};

/* Live runs first, then the stored ones, latest first. */
int query_each(const struct config *config, const struct query *query, report_visitor *visit, void *context,
               struct error *error);
/* At most `limit` of them, or with 0 all. */
int query_collect(struct arena *arena, const struct config *config, const struct query *query, size_t limit,
                  report_list *reports, struct error *error);
/*
 * The latest run of a container given by id, name or id prefix; or a run by its own id. A name wins over a prefix,
 * unless it is eight hex digits or more. Fails if there is none.
 */
int query_latest(struct arena *arena, const struct config *config, const char *reference, struct report *report,
                 struct error *error);
