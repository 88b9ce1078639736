/* A query: the conditions that select runs. */
#pragma once

#include "model/report.h"
#include "query/time_range.h"

/* A member that is NULL or 0 selects all runs. */
struct query {
    const char *container;                                 /* an id in full */
    const char *id_start;                                  /* or its start */
    const char *run;                                       /* a run's id, or its start */
    const char *name, *image, *namespace, *pod, *workload; /* globs */
    const char *pod_uid, *series;
    const char *digest;      /* the start of the image's id or digest, in hex */
    label_list labels;       /* whose values are globs */
    struct time_range times; /* the run overlaps this time */
    bool fresh;              /* live runs are asked for a new reading */
    bool with_history;       /* live runs come with their histories, as stored runs do */
};

/* Parses NAMESPACE/POD[/CONTAINER] into the query. Returns false, and changes nothing, for any other text. */
bool query_take_pod_path(struct arena *arena, const char *reference, struct query *query);
bool query_matches(const struct query *query, const struct report *report);
/* Returns `glob` if it has no wildcard or backslash; else NULL. Accepts NULL. */
const char *query_literal(const char *glob);
