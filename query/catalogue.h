/* The runs of one moment, live and stored. A file that cannot be read is named in a warning and passed over. */
#pragma once

#include "base/clock.h"
#include "query/live.h"
#include "query/page.h"

/* How long a person's query waits for keepers to read their counters. */
#define QUERY_KEEPER_TIMEOUT SECOND

/* The runs that may match one query. */
struct listing {
    struct query query;
    bool is_read;
    report_list live;   /* latest first */
    strings live_names; /* what the store would call them; sorted */
    struct shelf shelf;
};

/* Start with CATALOGUE_OF. It takes no lock. */
struct catalogue {
    const struct config *config;
    int dir;
    struct arena arena;
    strings run_names; /* in run_dir, at the latest catalogue_read */
    LIST(struct listing *) listings;
    /* Files that were copied in under other names, and what the store would call them unless they are too many. */
    bool knows_copies;
    strings copies, names_of_copies;
};

#define CATALOGUE_OF(configuration)                                                                                    \
    {                                                                                                                  \
        .config = (configuration), .dir = -1                                                                           \
    }
void catalogue_close(struct catalogue *catalogue);

/* What the query points to must outlive the catalogue. */
struct listing *catalogue_add(struct catalogue *catalogue, struct query query);
/* Fills all the listings that have been added since the last call, in one pass over the store. */
int catalogue_read(struct catalogue *catalogue, struct error *error);
/* Live runs first, then the stored ones, latest first. `query` is the listing's, or a narrower one. */
void catalogue_visit(struct catalogue *catalogue, struct listing *listing, const struct query *query,
                     report_visitor *visit, void *context);
/* Up to three different ids of the listing's containers. */
strings catalogue_ids(struct arena *arena, struct catalogue *catalogue, struct listing *listing);
