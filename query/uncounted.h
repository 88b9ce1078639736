/* Containers that run with nobody counting them. */
#pragma once

#include "engine/running.h"

bool running_is_counted(const struct config *config, const struct running_container *running);
/* Whether its annotation asks not to be counted. */
bool running_is_opted_out(const struct running_container *running);
/* Those that are neither. */
running_list uncounted_containers(struct arena *arena, const struct config *config);
/* "2 running containers are not counted: a, b". NULL if there are none. */
const char *uncounted_shown(struct arena *arena, running_list uncounted);

#define UNCOUNTED_REMEDY "\"oci-perf adopt --all\" counts them from now on"
