/* Starts, reads and stops the timeline samples that a BPF timer takes of a run under the shared backend. */
#pragma once

#include "bpf/samples_layout.h"
#include "bpf/shared_maps.h"
#include "cgroup/controllers.h"

/* Runs `program`, which takes a struct sampling_request and starts a timer for the run. Returns whether it has. */
bool shared_start_timer(int program, const struct controllers *controllers, struct shared_run_id run);
/* Starts to sample a run that began at `started_ns` (CLOCK_MONOTONIC). Fails silently: the run then has no samples. */
void shared_samples_start(const struct shared *shared, const struct controllers *controllers, struct shared_run_id run,
                          uint64_t started_ns);
typedef LIST(const struct shared_sample *) shared_sample_list;
/* The run's samples, oldest first. Each has a value for each of the instance's counters. */
shared_sample_list shared_samples_read(struct arena *arena, const struct shared *shared, struct shared_run_id run);
/* Stops the run's timer, and deletes its samples. */
void shared_samples_stop(const struct shared *shared, struct shared_run_id run);
/* Stops the sampling of all runs that the backend does not count. */
void shared_samples_delete_orphans(const struct shared *shared);
