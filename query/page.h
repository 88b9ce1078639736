/*
 * The files of the store that may hold what a query asks for, latest first. Only so many names are in memory at a time,
 * and for the next the directory is read again.
 */
#pragma once

#include "query/criteria.h"
#include "store/store.h"

struct stored_run {
    char name[STORE_NAME_LENGTH + 1]; /* what the store calls it */
    const char *copy;                 /* the name of its file, if that is another; or NULL */
};

/* What a query says about the names of the files that it may match. */
struct name_filter {
    const char *tag, *id_hash, *name_hash, *run, *since, *until;
    uint64_t written_since_ns; /* 0 if the name alone must be from `since` on */
};

struct name_filter name_filter_of(struct arena *arena, const struct query *query);
/* As far as the name tells. */
bool name_filter_passes(const struct name_filter *filter, const struct store_key *key);

struct shelf {
    struct name_filter filter;
    struct arena arena;
    LIST(struct stored_run) runs;
    size_t room;
    bool is_first, has_more;
    char ceiling[STORE_NAME_LENGTH + 1]; /* all that it holds comes before this name; "" for none */
    char floor[STORE_NAME_LENGTH + 1];   /* and none before this one */
};

/* Each empties it for a pass over the directory: the first, or that for the names after those that it holds. */
void shelf_begin(struct shelf *shelf);
void shelf_turn(struct shelf *shelf);
/* `key` is the run's name, parsed. */
void shelf_offer(struct shelf *shelf, int dir, const char *name, const struct store_key *key, const char *copy);
/* Ends the pass. A report that is there under several names stands once. */
void shelf_settle(struct shelf *shelf);
