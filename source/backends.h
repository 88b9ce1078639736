/* Which kinds of source count a plan's events, in which order they are tried, and which go with them. */
#pragma once

#include "source/source.h"

/* Those that the configuration allows, best first. The list is static, and ends with NULL. */
const struct source_type *const *backends_to_try(const struct config *config);
/* By a report's "backend". NULL if this version has none of that name. */
const struct source_type *backend_find(const char *name);
/* For counting a cgroup in this process, with no run; or the whole machine, if the cgroup has no directory. */
const struct source_type *backend_in_process(const struct cgroup *cgroup);
/* Each adds to a list that holds a backend. Attaching leaves out those that have nothing to tell, and never fails. */
void companions_attach(source_list *sources, const struct source_target *target);
int companions_restore(source_list *sources, const struct source_target *target, const struct json *state,
                       struct error *error);
/* The operation `collect`, for every type. */
void backends_collect(const struct config *config, abandoned_test *is_abandoned, void *context);
/* The operation `list_occupied`, of every backend. */
token_list backends_list_occupied(struct arena *arena, const struct config *config);
