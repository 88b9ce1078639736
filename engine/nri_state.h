/*
 * How the NRI plugin fares, in a file under run_dir: for `doctor`, and for an agent that is being replaced. The file
 * has a sentence, and locks that end with their plugin.
 */
#pragma once

#include "config/config.h"
#include "engine/checklist.h"

#define NRI_REMEDY                                                                                                     \
    "for containerd 1.7, set disable = false under [plugins.\"io.containerd.nri.v1.nri\"] in its config.toml, or for " \
    "CRI-O enable_nri = true under [crio.nri], and restart it; without NRI, use oci-perf's package and its hook"

/* For a plugin, which counts as running until it closes the fd. */
int nri_state_open(const struct config *config, struct error *error);
void nri_state_set(int fd, bool is_connected, const char *sentence);
void nri_state_remove(const struct config *config);

bool nri_plugin_is_running(const struct config *config);
bool nri_plugin_is_connected(const struct config *config);
/* Adds nothing where no plugin has run. Returns whether one is connected. */
bool nri_check(struct checklist *list, const struct config *config);
