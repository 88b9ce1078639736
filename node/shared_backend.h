/* Loads and unloads the shared backend for the NRI plugin. The backend and its runs outlive the agent. */
#pragma once

#include "config/config.h"

/*
 * Loads the backend for `profile` if the configuration and the kernel allow, and else logs why not. Replaces a load
 * that an agent made, but never the administrator's. Fails for an invalid profile or an unwritable run_dir.
 */
int shared_backend_load(const struct config *config, const char *profile, struct error *error);
/* Unloads the backend if an agent loaded it. The runs that it was counting end as partial. */
void shared_backend_unload(const struct config *config);
