/* What `kubectl oci-perf` may ask: four commands that only read, and of their options those that name no file. */
#pragma once

#include "config/config.h"

/*
 * Runs `oci-perf` for a path such as "/show" and arguments such as "pod=web". The answer's first line has the exit
 * status, and how many lines of standard error come next. The rest is standard output.
 */
const char *query_answer(struct arena *arena, const struct config *config, const char *path, strings arguments);
