/*
 * The files in a run's directory: start.json, written once, and checkpoint.json, which is replaced. Each is a report
 * with one more member, "state".
 */
#pragma once

#include "run/run.h"

enum { RUN_STATE_VERSION = 1 };

/* Each but the first comes with an error that names the file. */
enum load_result {
    LOAD_OK,
    LOAD_ABSENT,  /* the run is just starting or just ending, or its hook was killed */
    LOAD_DAMAGED, /* nobody will ever read it */
    LOAD_FAILED,  /* this process cannot read it; another, or a later version, may */
};

/* The caller holds the directory. */
int run_save_start(const struct run *run, struct error *error);
/* The caller holds the directory, or has run_lock. */
int run_save_checkpoint(const struct run *run, struct error *error);
/* Loads the checkpoint, or else the start, and restores the sources with `cache`. Needs no lock. */
enum load_result run_load(struct run *run, struct source_cache *cache, struct error *error);
