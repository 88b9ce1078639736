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

/* Who may connect to a port, and so what it serves. */
enum audience {
    FOR_SCRAPES, /* anybody: /metrics, with a token if there is a `token_file` */
    FOR_PLUGIN,  /* on loopback, so only through a forwarded port: everything */
    FOR_PEERS,   /* through TLS, with the peer_token: PATH_NODE */
    AUDIENCE_COUNT,
};

/* Start with all zero, set the first two members, and call TAILQ_INIT on `all`. */
struct clients {
    const char *token_file;   /* holds the bearer token that a scrape must send; NULL if it needs none */
    const char *secret_dir;   /* of the Secret that the agents share; NULL without peers */
    TAILQ_HEAD(, client) all; /* in the order in which they connected */
    size_t count, waiting;
    size_t answer_bytes; /* of the answers that are being read */
    uint64_t questions;  /* the number received so far */
    bool has_responder;
};

/*
 * Starts a libmicrohttpd daemon, which the caller runs and stops, on HOST:PORT, [IPV6]:PORT or :PORT. Fails if the
 * address cannot be bound, if the plugin's address is not on loopback, or if the peers' Secret cannot be used.
 */
struct MHD_Daemon *clients_listen(struct clients *clients, const char *address, enum audience audience,
                                  struct error *error);
/*
 * The oldest waiting question, or NULL. Every client that has asked the same question gets the next answer. Requests
 * for /metrics are skipped unless `may_scrape`.
 */
const struct question *clients_next_question(struct clients *clients, bool may_scrape);
/* Sends `answer` to the clients of the last question. Takes ownership of `answer`, which must come from malloc. */
void clients_answer(struct clients *clients, struct answer *answer);
/* The body of the oldest question for the whole cluster, as a file that stays the client's; -1 if none waits. */
int clients_next_for_cluster(struct clients *clients);
/* Sends the client of that question the contents of `file`, or HTTP 503 if that is -1. Takes ownership of `file`. */
void clients_answer_for_cluster(struct clients *clients, int file);
/* Answers HTTP 503 to every client that waits for the responder, and with `also_for_cluster` to all others that wait.
 */
void clients_reject_waiting(struct clients *clients, bool also_for_cluster);
