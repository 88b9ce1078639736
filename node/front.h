/* The part of the agent that listens. It needs no privilege: a responder has all the answers. */
#pragma once

#include "node/clients.h"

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

/* Takes over the link and the listener. Either address may be NULL. The caller closes it, even after a failure. */
int front_open(struct front *front, const char *address, const char *queries_address, struct error *error);
/* Until `stop_fd` is readable. It has the signature of a thread. */
void *front_run(void *front);
void front_close(struct front *front);
