/*
 * A load that is replaced while it counts containers is retired: it moves to a directory of its own in bpf_dir, takes
 * no new ones, and goes with the last of its runs. Each function that changes anything needs the lock, unless it says
 * so.
 */
#pragma once

#include "bpf/shared_maps.h"

/* The names of the layouts that are pinned in `bpf_dir`, of this version or of others. */
strings shared_layouts(struct arena *arena, const char *bpf_dir);
/* Paths that serve as the `bpf_dir` of a retired load, and of one that is being made. */
const char *shared_retired_dir(struct arena *arena, const char *bpf_dir, uint64_t instance);
const char *shared_staging_dir(struct arena *arena, const char *bpf_dir);
strings shared_retired_dirs(struct arena *arena, const char *bpf_dir);
size_t shared_count_on_retired(const char *bpf_dir);

/* Puts the load of the staging directory in place. `old` is retired, and may be NULL. */
int shared_promote(const char *bpf_dir, const struct shared *old, struct error *error);
/* Removes the retired loads that count nothing. Takes the lock itself, and does nothing if that is held. */
void shared_remove_spent(const char *bpf_dir);
/* Removes a retired or staged load with its directory. */
int shared_remove_dir(const char *directory, struct error *error);
/* Removes every load and layout. */
int shared_unload(const char *bpf_dir, struct error *error);
