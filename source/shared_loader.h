/* Loads and pins the shared backend. */
#pragma once

#include "config/config.h"
#include "plan/plan.h"

/* The names of the layouts that are pinned in `bpf_dir`, of this version or of others. */
strings shared_layouts(struct arena *arena, const char *bpf_dir);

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

/* Needs the lock, and no layout of this version in place. Leaves nothing pinned after a failure. */
int shared_load(struct arena *arena, const struct plan *plan, const struct config *config, struct error *error);
/* For one cgroup at that level, in a `bpf_dir` that it sets. It lasts until the returned fd is closed. */
int shared_load_privately(struct arena *arena, const struct plan *plan, unsigned level, struct config *config,
                          struct error *error);
/* Needs the lock. Removes every layout. */
int shared_unload(const char *bpf_dir, struct error *error);
