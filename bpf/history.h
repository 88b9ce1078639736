/* Starts, reads and stops the timeline samples that a BPF timer takes of a run under the shared backend. */
#pragma once

#include "bpf/history_layout.h"
#include "bpf/shared_maps.h"
#include "cgroup/controllers.h"

/* Starts to sample a run that began at `started_ns` (CLOCK_MONOTONIC). Fails silently: the run then has no samples. */
void history_start(const struct shared *shared, const struct controllers *controllers, struct shared_tie run,
                   uint64_t started_ns);
typedef LIST(const struct history_sample *) history_samples;
/* The run's samples, oldest first. Each has a value for each of the instance's counters. */
history_samples history_read(struct arena *arena, const struct shared *shared, struct shared_tie run);
/* Stops the run's timer, and deletes its samples. */
void history_stop(const struct shared *shared, struct shared_tie run);
/* Stops the sampling of all runs that the backend does not count. */
void history_collect(const struct shared *shared);
