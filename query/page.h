/*
 * Lists the store's files that may match a query, latest first, one page at a time. This bounds the memory that a large
 * store takes, but each page needs a new pass over the directory.
 */
#pragma once

#include "query/criteria.h"
#include "store/store.h"

struct stored_run {
    char name[STORE_NAME_LENGTH + 1]; /* the report's store_name */
    const char *copy;                 /* the file's real name, if it differs from `name`; or NULL */
};

/* The conditions of a query that can be tested on a file's name. */
struct name_filter {
    const char *tag, *id_hash, *name_hash, *run, *since, *until;
    uint64_t written_since_ns; /* 0 if the name alone must be from `since` on */
};

struct name_filter name_filter_of(struct arena *arena, const struct query *query);
/* False if the name rules the file out. `since` is not tested here. */
bool name_filter_passes(const struct name_filter *filter, const struct store_key *key);

struct page {
    struct name_filter filter;
    struct arena arena;
    LIST(struct stored_run) runs;
    size_t size;
    bool is_first, is_filling, has_more;
    char ceiling[STORE_NAME_LENGTH + 1]; /* all names on the page sort before this; "" for no limit */
    char floor[STORE_NAME_LENGTH + 1];   /* no name on the page sorts before this */
};

/* Empties the page for a pass over the directory: for the next older names if `has_more`, or else for the latest. */
void page_next(struct page *page);
/*
 * Adds a file of the store `dir`, if `is_filling` and the file belongs on the page. `copy` is as in struct stored_run.
 */
void page_add(struct page *page, int dir, const struct store_key *key, const char *copy);
/* Sorts the page, and drops duplicates and the names beyond `size`. Call it at the end of a pass. */
void page_sort(struct page *page);
