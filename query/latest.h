/* Finding the one run that a person means. */
#pragma once

#include "config/config.h"
#include "report/report.h"

/*
 * The latest run of a container given by id, name or id prefix; or a run by its own id. A name wins over a prefix,
 * unless it is eight hex digits or more. Fails if there is none.
 */
int query_latest(struct arena *arena, const struct config *config, const char *reference, struct report *report,
                 struct error *error);
