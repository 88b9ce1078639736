/*
 * The front's HTTP clients. None can make it wait, or keep much of its memory: those who ask at the same time share
 * one packed answer, and when connections or answers run short, the client that has been idle longest is dropped.
 */
#pragma once

#include "node/link.h"

struct MHD_Daemon;
struct client;

struct answer {
    struct answer_header header;
    size_t readers;
    char bytes[];
};

/* Start with all zero, but for `token_file`. */
struct clients {
    const char *token_file; /* holds the bearer token that a scrape must send; NULL if it needs none */
    struct client *first;   /* in the order of their connecting */
    size_t count, waiting;
    size_t answer_bytes; /* of the answers that are being read */
    uint64_t questions;  /* how many have come */
    bool has_responder;
};

/*
 * Serves on HOST:PORT, [IPV6]:PORT, or :PORT for every interface, with no thread of its own. An address for queries
 * must be on loopback.
 */
struct MHD_Daemon *clients_listen(struct clients *clients, const char *address, bool for_queries, struct error *error);
/*
 * The question that has waited longest, or NULL. All who have asked it by now get the next answer. Scrapes are passed
 * over unless `may_scrape`.
 */
const struct question *clients_next_question(struct clients *clients, bool may_scrape);
/* Takes over the answer, which came from malloc. */
void clients_answer(struct clients *clients, struct answer *answer);
/* Tells all who wait that nobody is there to answer. */
void clients_turn_away(struct clients *clients);
