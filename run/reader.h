/*
 * Reads runs that another process started, and updates those that have no keeper. A reader may be in a container and
 * see only part of the machine, so it changes nothing that it cannot verify.
 */
#pragma once

#include "run/run.h"

/* What all runs share in one pass over them. */
struct reader {
    const char *boot_id; /* NULL if this process cannot see the kernel's boot id */
    uint64_t pid_namespace;
    bool is_poststop;          /* called by the runtime, and so in the namespaces where the run started */
    struct source_cache cache; /* for run_load */
};

struct reader reader_open(void);
void reader_close(struct reader *reader);
/* Whether the container's first process is known to have ended. */
bool reader_finds_ended(const struct reader *reader, const struct run *run);

/* Completes the report of a running keeper's checkpoint from the keeper's history file. */
void reader_read_history_file(const struct reader *reader, struct run *run);

/* Why a run must end although its container has not. `{0}` lets the run go on. */
struct early_end {
    const char *reason;
    bool is_crowded; /* see run_conclude_crowded */
};

/*
 * Reads a loaded run's sources into its report. Sets the outcome if the run is over, or if `early_end` ends it and it
 * could be read. May write a checkpoint. The caller has run_lock, and has checked that nobody holds the directory.
 */
void reader_refresh(struct reader *reader, struct run *run, struct early_end early_end);
