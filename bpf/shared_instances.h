/*
 * Manages the directories in bpf_dir, where each instance of the shared backend has its pins.
 *
 * A new instance is built in a staging directory, and then moved into place. An instance that is replaced while it
 * counts containers is retired: it moves to a directory of its own, takes no new containers, and is removed when its
 * last run ends. A function that changes anything needs the lock of bpf/shared_lock.h, unless it says otherwise.
 */
#pragma once

#include "bpf/shared_maps.h"
#include "config/config.h"

/* The layout directories in `bpf_dir`, such as "v1", whichever version of oci-perf made them. */
strings shared_layouts(struct arena *arena, const char *bpf_dir);
/* These three give paths that can be passed wherever a `bpf_dir` is taken. Only the last lists what exists. */
const char *shared_retired_dir(struct arena *arena, const char *bpf_dir, uint64_t instance);
const char *shared_staging_dir(struct arena *arena, const char *bpf_dir);
strings shared_retired_dirs(struct arena *arena, const char *bpf_dir);
/* The path of a file that exists while the backend is one that oci-perf-node has loaded. */
const char *shared_agent_mark(struct arena *arena, const struct config *config);
/* How many containers the retired instances count. */
size_t shared_count_on_retired(const char *bpf_dir);

/* Moves the staged instance into place, and retires `old`, which may be NULL. Attribution stays loaded. */
int shared_promote(const char *bpf_dir, const struct shared *old, struct error *error);
/* Removes the retired instances that count no container. Takes the lock itself, and does nothing if it is held. */
void shared_remove_idle(const char *bpf_dir);
/* Removes a retired or staged instance with its directory. A missing directory is no failure. */
int shared_remove_dir(const char *directory, struct error *error);
/* Removes every instance and layout, and attribution. Fails if a pin cannot be removed. */
int shared_unload(const char *bpf_dir, struct error *error);
