/*
 * Writes and reads the files in a run's directory: start.json, which is written once, and checkpoint.json, which is
 * replaced. Each holds a report with one more member, "state".
 */
#pragma once

#include "run/run.h"

enum { RUN_STATE_VERSION = 1 };

/* Every result but LOAD_OK comes with an error that names the file. */
enum load_result {
    LOAD_OK,
    LOAD_ABSENT,  /* the run is just starting or just ending, or its hook was killed */
    LOAD_DAMAGED, /* no process will ever be able to read the run */
    LOAD_FAILED,  /* this process cannot read the run, but another or a later version may */
};

/* Creates start.json, and fails if it exists. The caller holds the directory. */
int run_save_start(const struct run *run, struct error *error);
/* Replaces checkpoint.json atomically. The caller holds the directory, or has run_lock. */
int run_save_checkpoint(const struct run *run, struct error *error);
/* Loads checkpoint.json, or else start.json, into an open run. `cache` must outlive its sources. Needs no lock. */
enum load_result run_load(struct run *run, struct source_cache *cache, struct error *error);
