/* The runs of one moment, live and stored. A file that cannot be read is named in a warning and passed over. */
#pragma once

#include "base/clock.h"
#include "query/live.h"

/* How long a person's query waits for keepers to read their counters. */
#define QUERY_KEEPER_TIMEOUT SECOND

/* NULL or 0 selects all. */
struct query {
    const char *container;                                 /* an id in full */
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

struct stored_run {
    const char *file;
    const char *name; /* what the store would call it; "" if that is not known */
};

/* Each has an arena of its own, so that a visitor can adopt one report without the catalogue. */
struct live_run {
    struct arena arena;
    struct report report;
};

struct catalogue {
    struct arena arena;
    const char *path;
    int dir;
    LIST(struct live_run) live;     /* latest first */
    LIST(struct stored_run) stored; /* latest first */
};

/* Takes no lock. The caller closes the catalogue, even after a failure. */
int catalogue_open(struct catalogue *catalogue, const struct config *config, struct live_options live,
                   struct error *error);
void catalogue_close(struct catalogue *catalogue);

/* Live runs first, then the stored ones, latest first. What a visitor adopts must outlive the catalogue. */
void catalogue_visit(struct catalogue *catalogue, const struct query *query, report_visitor *visit, void *context);
/* Up to three different ids that start with the prefix. */
strings catalogue_ids_with_prefix(struct arena *arena, const struct catalogue *catalogue, const char *prefix);
