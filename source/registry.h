/* All kinds of source, and how a backend is chosen. */
#pragma once

#include "source/source.h"

/* The backends. `machine_source` counts all CPUs, with no cgroup. */
extern const struct source_type shared_source, cgroup_source, task_source, machine_source;
/* The extra sources, which every run tries to attach, in this order. Ends with NULL. */
extern const struct source_type *const extra_sources[];

/* The backends that the configuration allows, best first. The list is static, and ends with NULL. */
const struct source_type *const *backends_to_try(const struct config *config);
/* The backend with the name that a report gives; NULL if this version has none of that name. */
const struct source_type *backend_find(const char *name);
/* Calls `collect` for every kind of source. */
void sources_collect(const struct config *config, abandoned_test *is_abandoned, void *context);
/* Calls `list_occupied` for every backend, and returns the tokens unsorted. */
token_list backends_list_occupied(struct arena *arena, const struct config *config);
