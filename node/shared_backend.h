/* The shared backend, as the NRI plugin loads it. It outlives the agent, and so do the runs that it counts. */
#pragma once

#include "config/config.h"

/*
 * Loads it where the configuration and the kernel allow, and logs why not elsewhere. It replaces an agent's load of
 * other events, but never the administrator's. Fails only for a profile with a mistake.
 */
int shared_backend_load(const struct config *config, const char *profile, struct error *error);
/* Only if an agent has loaded it. Its runs end as partial. */
void shared_backend_unload(const struct config *config);
