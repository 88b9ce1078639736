/* Counts a node's containers as an NRI plugin: it keeps up the connection, and calls the hook for each start. */
#pragma once

#include "node/container_queue.h"

#include <stdatomic.h>

enum { LONGEST_PLUGIN_STATE = 320 };

struct plugin_options {
    const char *socket; /* NULL for no plugin */
    const char *profile;
    bool opt_in;
    strings namespaces, excluded_namespaces; /* globs; none of the first means all */
};

struct plugin_state {
    bool is_connected;
    char runtime[128];                  /* its name and version, once they are known */
    char problem[LONGEST_PLUGIN_STATE]; /* "" while it is connected */
};

struct plugin {
    struct plugin_options options;
    const struct config *config;
    const char *node;
    int stop_fd;

    struct roster roster;
    pthread_t thread;
    pthread_mutex_t lock;
    struct plugin_state state; /* under the lock */
    atomic_bool may_have_missed_starts;
    int state_file;
};

/* Returns once the first attempt to connect has come to something, or after a few seconds. */
int plugin_start(struct plugin *plugin, struct arena *arena, struct error *error);
/* Once `stop_fd` is readable. */
void plugin_stop(struct plugin *plugin);
/* Does what is due that may wait for the runtime. To be called every few seconds. */
void plugin_upkeep(struct plugin *plugin);
struct plugin_state plugin_state(struct plugin *plugin);
