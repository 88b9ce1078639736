/* The front: the part of the agent that listens for HTTP. It needs no privilege, as a responder does the work. */
#pragma once

#include "node/clients.h"
#include "node/job.h"

/* The caller sets the members above the blank line, and the first two of `clients`. */
struct front {
    int stop_fd;
    int link;                    /* to the responder, or -1 */
    int listener;                /* where a responder in another process connects, or -1 */
    const char *queries, *peers; /* the addresses for the plugin and for other agents; or NULL */

    struct MHD_Daemon *daemons[AUDIENCE_COUNT];
    uint64_t secret_hash; /* of the key with which the peers' daemon was last started */
    struct job merging;   /* answers one question for the cluster at a time */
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

/* Listens for scrapes at `address`, unless that is NULL, and for the plugin. Call front_close even after a failure. */
int front_open(struct front *front, const char *address, struct error *error);
/* A thread's function: serves a struct front until its `stop_fd` is readable. */
void *front_run(void *front);
/* Stops listening, and closes `link` and `listener`. */
void front_close(struct front *front);
