/*
 * One connection to a container runtime as an NRI plugin that only observes. An error in a response would fail the
 * container, so every request is answered with success, even one that cannot be decoded.
 */
#pragma once

#include "nri/pod.h"

/* A callback's arguments are valid only during the call. Each callback but `on_listed` may be NULL. */
struct nri_handler {
    void *context;
    /* Called after the last `on_listed`, with the runtime's name and version. */
    void (*on_synchronized)(void *context, const char *runtime, const char *version);
    /* Called for each container that was already running. The runtime does not wait for this call. */
    void (*on_listed)(void *context, const struct nri_container *container);
    /* Called before a container's program runs. No container of the node starts until this call returns. */
    void (*on_starting)(void *context, const struct nri_container *container);
    void (*on_stopped)(void *context, const char *id);
};

/*
 * Registers the plugin on the connected `socket`, which stays the caller's, and serves the runtime. Fails when the
 * connection ends or `stop_fd` is readable. Without `on_starting`, returns 0 once the containers are listed.
 */
int nri_serve(int socket, int stop_fd, const struct nri_handler *handler, struct error *error);
