/* Reads the history that the shared backend has recorded, and converts its counters into the report's events. */
#pragma once

#include "bpf/history_maps.h"
#include "source/source.h"

/* Starts the BPF timer for the run of `source`, after the source of resources has taken its baseline. */
void shared_history_begin(const struct source *source, struct shared_run_id run, uint64_t started_ns,
                          uint64_t suspended_ns, size_t switches_event, size_t migrations_event);

/* A run's recorded history, in the terms of its report. */
struct shared_history {
    struct history_recorder *recorder; /* NULL if the run has none */
    struct history_slots slots;
    bool estimates_throttling;
    unsigned heap_runtimes; /* as in struct shared_recorder */
};

/* Takes the columns from those of the report's numbers that the BPF programs have not recorded. */
struct shared_history shared_history_open(struct arena *arena, const struct source *source, struct shared_run_id run,
                                          struct report *report);
