/* The front: the part of the agent that listens for HTTP. It needs no privilege, as a responder does the work. */
#pragma once

#include "node/clients.h"

/* The caller sets the members above the blank line, and `clients.token_file`. */
struct front {
    int stop_fd;
    int link;     /* to the responder, or -1 */
    int listener; /* where a responder in another process connects, or -1 */

    struct MHD_Daemon *daemons[2];
    struct clients clients;
    struct {
        bool is_awaited, is_scrape;
        uint64_t asked_ns;
        struct answer_header header;
        struct answer *answer; /* once the header has come */
        size_t received;
    } incoming;
    uint64_t next_scrape_ns;
};

/* Listens for scrapes and for queries; either address may be NULL. Call front_close even after a failure. */
int front_open(struct front *front, const char *address, const char *queries_address, struct error *error);
/* A thread's function: serves a struct front until its `stop_fd` is readable. */
void *front_run(void *front);
/* Stops listening, and closes `link` and `listener`. */
void front_close(struct front *front);
