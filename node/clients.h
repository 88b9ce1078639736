/*
 * The HTTP server of the agent's front. No client can block the server or hold much memory: clients that ask at the
 * same time share one answer, and when connections or memory run short, the longest idle client is dropped.
 */
#pragma once

#include "node/link.h"

#include <sys/queue.h>

struct MHD_Daemon;

struct answer {
    struct answer_header header;
    size_t readers;
    char bytes[];
};

/* Start with all zero, set `token_file`, and call TAILQ_INIT on `all`. */
struct clients {
    const char *token_file;   /* holds the bearer token that a scrape must send; NULL if it needs none */
    TAILQ_HEAD(, client) all; /* in the order in which they connected */
    size_t count, waiting;
    size_t answer_bytes; /* of the answers that are being read */
    uint64_t questions;  /* the number received so far */
    bool has_responder;
};

/*
 * Starts a libmicrohttpd daemon, which the caller runs and stops, on HOST:PORT, [IPV6]:PORT or :PORT. Fails if the
 * address cannot be bound, or if `for_queries` is set and the address is not on loopback.
 */
struct MHD_Daemon *clients_listen(struct clients *clients, const char *address, bool for_queries, struct error *error);
/*
 * The oldest waiting question, or NULL. Every client that has asked the same question gets the next answer. Requests
 * for /metrics are skipped unless `may_scrape`.
 */
const struct question *clients_next_question(struct clients *clients, bool may_scrape);
/* Sends `answer` to the clients of the last question. Takes ownership of `answer`, which must come from malloc. */
void clients_answer(struct clients *clients, struct answer *answer);
/* Answers every waiting client with HTTP 503, because there is no responder. */
void clients_reject_waiting(struct clients *clients);
