/* Attribution that lasts as long as one command, for --attribution. */
#pragma once

#include "measure/context.h"

/*
 * Loads it, and sets up `config` to use it. Returns the fd that keeps it loaded. Where it cannot be loaded this says
 * why and returns -1, and reports say that they lack it.
 */
int own_attribution_load(struct context *context, struct config *config);
/* Makes the containers that run now known to it by name. */
void own_attribution_name_neighbours(struct context *context, const struct config *config);
