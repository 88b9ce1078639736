/* Loads and pins the shared backend. */
#pragma once

#include "bpf/shared_maps.h"
#include "config/config.h"
#include "plan/plan.h"

/* Whether its programs are those that `shared_load` would load. */
bool shared_is_this_versions(const struct shared *shared);
/* Needs the lock. `old` is the load that is in place, or NULL; it is retired. A failure leaves all as it was. */
int shared_load(struct arena *arena, const struct plan *plan, const struct config *config, const struct shared *old,
                struct error *error);
/* For one cgroup at that level, in a `bpf_dir` that it sets. It lasts until the returned fd is closed. */
int shared_load_privately(struct arena *arena, const struct plan *plan, unsigned level, struct config *config,
                          struct error *error);
