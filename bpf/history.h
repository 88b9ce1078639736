/* A run's samples in the shared backend's map of histories. A load that has no such map takes none. */
#pragma once

#include "bpf/history_layout.h"
#include "bpf/shared_maps.h"
#include "cgroup/controllers.h"

/* Whatever goes wrong here costs the run only the shape of its timeline. The start is on CLOCK_MONOTONIC. */
void history_start(const struct shared *shared, const struct controllers *controllers, struct shared_tie run,
                   uint64_t started_ns);
/* The oldest first. Each has as many values as the load has counters. */
typedef LIST(const struct history_sample *) history_samples;
history_samples history_read(struct arena *arena, const struct shared *shared, struct shared_tie run);
void history_stop(const struct shared *shared, struct shared_tie run);
/* Stops those whose run has no account. */
void history_collect(const struct shared *shared);
