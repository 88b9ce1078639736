/* Starts, reads and stops the history that a BPF timer records of a run under the shared backend. */
#pragma once

#include "bpf/history_layout.h"
#include "bpf/shared_maps.h"
#include "cgroup/controllers.h"
#include "model/recorder.h"

/* Whether the instance records histories. */
bool shared_has_histories(const struct shared *shared);
/* Starts to record with `entry`, whose `recorder` is all zero. Fails silently: the run then has no history. */
void shared_history_start(const struct shared *shared, const struct controllers *controllers,
                          const struct shared_recorder *entry);
/* The run's entry in `recorders`, or NULL. */
struct shared_recorder *shared_history_find(struct arena *arena, const struct shared *shared, struct shared_run_id run);

/* Reads a run's slots, a chunk at a time. Start with the first two members. */
struct chunk_reader {
    const struct shared *shared;
    uint64_t cgroup_id;
    uint64_t key; /* of the chunk that was looked up last */
    bool is_found;
    struct shared_chunk chunk;
};

/* Returns false if the slot is empty or damaged. */
bool shared_history_load(struct chunk_reader *reader, unsigned slot, struct history_reading *reading);

/* Stops the run's timer, and deletes its history. */
void shared_history_stop(const struct shared *shared, struct shared_run_id run);
/* Stops the recording of all runs that the backend does not count. */
void shared_history_delete_orphans(const struct shared *shared);
