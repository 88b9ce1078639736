/* Brings a loaded run that has no keeper up to date. */
#pragma once

#include "counter/shared.h"
#include "run/run.h"

/* What is the same for all runs in one pass over them. */
struct survey {
    const char *boot_id;
    uint64_t pid_namespace;
    struct shared shared; /* opened and flushed on first use */
    char *shared_dir;
    struct error shared_error;
    struct arena arena;
};

void survey_begin(struct survey *survey);
void survey_end(struct survey *survey);
/* NULL if the run's load of the shared backend is gone or out of reach. */
const struct shared *survey_shared(struct survey *survey, const struct run *run);
/* Whether the container's first process is known to be dead. */
bool survey_finds_dead(const struct survey *survey, const struct run *run);

/*
 * Reads a shared run's counts, and concludes a run that is over. With `end_because`, a shared run is concluded anyway.
 * The caller holds run_lock, and has found that nobody holds the directory.
 */
void run_refresh(struct survey *survey, struct run *run, const char *end_because);
