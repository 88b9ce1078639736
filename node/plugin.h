/* The agent's NRI plugin: stays connected to the container runtime, and runs the hook for each container's start. */
#pragma once

#include "node/container_queue.h"

#include <stdatomic.h>

enum { LONGEST_PLUGIN_STATE = 320 };

struct plugin_options {
    const char *socket; /* NULL for no plugin */
    const char *profile;
    bool opt_in;
    strings namespaces, excluded_namespaces; /* globs; an empty `namespaces` means all */
};

struct plugin_state {
    bool is_connected;
    char runtime[128];                  /* the runtime's name and version, once they are known */
    char problem[LONGEST_PLUGIN_STATE]; /* "" while the plugin is connected */
};

/* The caller sets the members above the blank line. */
struct plugin {
    struct plugin_options options;
    const struct config *config;
    const char *node;
    int stop_fd;

    struct container_queue queue;
    pthread_t thread;
    pthread_mutex_t lock;
    struct plugin_state state; /* guarded by `lock` */
    atomic_bool may_have_missed_starts;
    int state_file;
};

/* Starts the threads, and waits up to 5 s for the first attempt to connect. A failure to connect is no error. */
int plugin_start(struct plugin *plugin, struct arena *arena, struct error *error);
/* Joins the threads. `stop_fd` must already be readable. */
void plugin_stop(struct plugin *plugin);
/* Call every few seconds. After a new connection, lists the containers once more, which may block. */
void plugin_upkeep(struct plugin *plugin);
struct plugin_state plugin_state(struct plugin *plugin);
