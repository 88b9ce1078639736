/* Loads attribution's BPF program for the lifetime of one command, as --attribution asks. */
#pragma once

#include "measure/context.h"

/*
 * Loads the program, points `config` at it, and returns the fd that keeps it loaded, which the caller closes. On
 * failure, logs a warning and returns -1; reports made with `config` then say that they lack attribution.
 */
int private_attribution_load(struct context *context, struct config *config);
/* Enters the names of the running containers in the program's map, so that reports can name them as neighbours. */
void private_attribution_name_neighbours(struct context *context, const struct config *config);
