/* Which runs are meant. */
#pragma once

#include "model/report.h"

/* NULL or 0 selects all. */
struct query {
    const char *container;                                 /* an id in full */
    const char *id_start;                                  /* or its start */
    const char *run;                                       /* a run's id, or its start */
    const char *name, *image, *namespace, *pod, *workload; /* globs */
    const char *pod_uid, *series;
    const char *digest;    /* the start of the image's id or digest, in hex */
    label_list labels;     /* whose values are globs */
    uint64_t since, until; /* the run overlaps this time */
    bool fresh;            /* live runs are read now */
};

/* Takes NAMESPACE/POD[/CONTAINER] into the query. False, and no change, for anything else. */
bool query_take_pod_path(struct arena *arena, const char *reference, struct query *query);
bool query_matches(const struct query *query, const struct report *report);
/* The glob if it stands for nothing but itself; else NULL. */
const char *query_literal(const char *glob);
