/*
 * One connection to a runtime, as an NRI plugin that only watches. An error in an answer would fail the container, so
 * every request is answered with success, even one that cannot be read.
 */
#pragma once

#include "nri/pod.h"

/* What a callback is given is gone when it returns. Each but `on_listed` may be NULL. */
struct nri_handler {
    void *context;
    /* The runtime has listed its containers, and will tell of the others. */
    void (*on_synchronized)(void *context, const char *runtime, const char *version);
    /* For each that runs already. The runtime has had its answer. */
    void (*on_listed)(void *context, const struct nri_container *container);
    /* Its program has not run yet. Until this returns, no container of the node starts. */
    void (*on_starting)(void *context, const struct nri_container *container);
    void (*on_stopped)(void *context, const char *id);
};

/*
 * Registers on a connected socket, and serves it until that fails or `stop_fd` is readable. Without `on_starting` it
 * returns 0 once the containers are listed.
 */
int nri_serve(int socket, int stop_fd, const struct nri_handler *handler, struct error *error);
