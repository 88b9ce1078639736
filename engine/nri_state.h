/*
 * The NRI plugin's status file in run_dir, which `doctor` and a stopping agent read. The file holds one line of text.
 * Each plugin holds locks on the file to show that it runs and is connected.
 */
#pragma once

#include "config/config.h"
#include "engine/checklist.h"

#define NRI_REMEDY                                                                                                     \
    "for containerd 1.7, set disable = false under [plugins.\"io.containerd.nri.v1.nri\"] in its config.toml, or for " \
    "CRI-O enable_nri = true under [crio.nri], and restart it; without NRI, use oci-perf's package and its hook"

/* Creates and locks the file. The plugin counts as running until the caller closes the returned fd. */
int nri_state_open(const struct config *config, struct error *error);
/* Records whether the plugin is connected, and the line of text for `doctor`. */
void nri_state_set(int fd, bool is_connected, const char *status_text);
void nri_state_remove(const struct config *config);

bool nri_plugin_is_running(const struct config *config);
bool nri_plugin_is_connected(const struct config *config);
/* Adds the plugin's status to `list`, unless no plugin has run here. Returns whether a plugin is connected. */
bool nri_check(struct checklist *list, const struct config *config);
