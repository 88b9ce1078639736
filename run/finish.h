/*
 * Ends runs: writes the report, and removes the run's directory. Every step may be repeated, or be interrupted and
 * continued by another process. Problems are logged, not returned.
 */
#pragma once

#include "run/reader.h"

enum finish_result {
    FINISH_NOTHING, /* the run goes on, another process must finish it, or it has no report */
    FINISH_DONE,
    FINISH_WAITING, /* the report cannot be written now, so the run stays in run_dir */
};

/* Locks and reads an open run, and finishes the run if it is over or `early_end` ends it. */
enum finish_result finish_run(const struct config *config, struct reader *reader, struct run *run,
                              struct early_end early_end);
/* Signals a loaded run's keeper, if any, and waits for its exit. Kills it at `deadline`, on CLOCK_MONOTONIC. */
void finish_stop_keeper(const struct run *run, int signal, uint64_t deadline);
/* For poststop: finishes the container's runs whose first process is dead. Takes about four seconds at most. */
void finish_container(const struct config *config, const char *container_id);
/* Replaces the report of an ended run that waits in run_dir. False if the run is not there, or cannot be written. */
bool finish_amend(const struct config *config, const struct report *report);
