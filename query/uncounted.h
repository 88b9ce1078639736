/* Finds running containers that oci-perf is not counting. */
#pragma once

#include "engine/running.h"

bool running_is_counted(const struct config *config, const struct running_container *running);
/* Whether the container's annotation asks that it not be counted. */
bool running_is_opted_out(const struct running_container *running);
/*
 * The running containers that have no run and have not opted out. Pods are left out while the NRI plugin is connected.
 */
running_list uncounted_containers(struct arena *arena, const struct config *config);
/* Such as "2 running containers are not counted (a, b)". NULL for an empty list. */
const char *uncounted_shown(struct arena *arena, running_list uncounted);

#define UNCOUNTED_REMEDY "\"oci-perf adopt --all\" counts them from now on"
