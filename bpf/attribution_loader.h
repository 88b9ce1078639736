/* Loads and pins attribution: beside the shared backend, or for one command alone. */
#pragma once

#include "config/config.h"

/* Needs the shared backend's lock and its directory. Leaves nothing pinned after a failure. */
int attribution_load(const struct config *config, struct error *error);

/*
 * Loads it into a BPF file system that is mounted nowhere, and points the configuration's attribution_dir there.
 * Returns the fd that keeps it all alive, so nothing outlasts this process, however that ends.
 */
int attribution_load_privately(struct arena *arena, struct config *config, struct error *error);
