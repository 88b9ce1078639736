/* Finds the live and stored runs that match one or more queries. Unreadable files are skipped with a warning. */
#pragma once

#include "base/clock.h"
#include "query/live.h"
#include "query/page.h"

/* How long an interactive query waits for keepers to read their counters. */
#define QUERY_KEEPER_TIMEOUT SECOND

/* The runs that may match one query. */
struct candidates {
    struct query query;
    report_list live;   /* latest first */
    strings live_names; /* the store_name of each live run, sorted */
    struct page page;
};

/* Start with FINDER_OF, and end with finder_close. No lock is taken on the store. */
struct run_finder {
    const struct config *config;
    int dir;
    struct arena arena;
    strings run_names; /* in run_dir, at the latest finder_read */
    LIST(struct candidates *) queries;
    /* Files with names that the store did not give, and the store_name of each, unless there are too many to open. */
    bool knows_copies;
    strings copies, names_of_copies;
};

#define FINDER_OF(configuration) ((struct run_finder){.config = (configuration), .dir = -1})
void finder_close(struct run_finder *finder);

/* Adds a query for the next finder_read. The finder owns the result. The query's strings must outlive it. */
struct candidates *finder_add(struct run_finder *finder, struct query query);
/* Reads the queries added since the last call, in one pass. Fails if run_dir or the store cannot be listed. */
int finder_read(struct run_finder *finder, struct error *error);
/*
 * Visits the matching live runs and then the stored runs, latest first. `query` is `candidates->query`, or a narrower
 * query.
 */
void finder_visit(struct run_finder *finder, struct candidates *candidates, const struct query *query,
                  report_visitor *visit, void *context);
/* Up to three different ids of the matching containers. */
strings finder_ids(struct arena *arena, struct run_finder *finder, struct candidates *candidates);
