/* Loads and pins the shared backend. */
#pragma once

#include "bpf/shared_maps.h"
#include "config/config.h"
#include "plan/plan.h"

/* An flock on bpf_dir, which whoever loads or unloads holds from their first look. Readers take none, and hooks wait
 * for none. */
struct shared_lock {
    const char *bpf_dir;
    int dir; /* -1 if bpf_dir is on no BPF file system, where nothing can be loaded */
};

/* Waits for the lock, and creates bpf_dir if need be. */
int shared_lock(const char *bpf_dir, struct shared_lock *lock, struct error *error);
/* Removes bpf_dir if it is empty. */
void shared_unlock(struct shared_lock *lock);

/* Whether its programs are those that `shared_load` would load. */
bool shared_is_this_versions(const struct shared *shared);
/* Needs the lock. `old` is the load that is in place, or NULL; it is retired. A failure leaves all as it was. */
int shared_load(struct arena *arena, const struct plan *plan, const struct config *config, const struct shared *old,
                struct error *error);
/* For one cgroup at that level, in a `bpf_dir` that it sets. It lasts until the returned fd is closed. */
int shared_load_privately(struct arena *arena, const struct plan *plan, unsigned level, struct config *config,
                          struct error *error);
