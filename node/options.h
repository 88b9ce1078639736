/* Parses the command line of oci-perf-node. */
#pragma once

#include "node/daemonset.h"
#include "node/plugin.h"

struct options {
    const char *answer; /* for --help and --version: what to print instead of doing anything */
    const char *config, *textfile, *features_file, *kubeconfig, *node, *token_file;
    const char *listen, *queries, *peers; /* addresses; NULL for not listening */
    const char *front, *behind, *peer_secret, *profiler;
    uint64_t keep_ended_ns, interval_ns, top;
    bool cadvisor, events, once, declines_to_annotate, removes_annotations, deletes_daemonset;
    struct daemonset daemonset;
    struct plugin_options plugin;
};

/* Fills in the defaults too. Fails for an unknown option, an invalid value, or options that conflict. */
int options_parse(struct arena *arena, int count, char **arguments, struct options *options, struct error *error);
