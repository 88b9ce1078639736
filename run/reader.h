/*
 * A process that looks at runs which are not its own, and brings those without a keeper up to date. It may sit in a
 * container and see only part of the machine, so it changes nothing that it cannot verify, and adds nothing of its own.
 */
#pragma once

#include "run/run.h"

/* What is the same for all runs in one pass over them. */
struct reader {
    const char *boot_id; /* NULL if the kernel's is out of sight */
    uint64_t pid_namespace;
    bool has_shifted_clocks;
    bool is_poststop;          /* called by the runtime, and so where the run was started */
    struct source_cache cache; /* for run_load */
};

struct reader reader_open(void);
void reader_close(struct reader *reader);

/* Whether the container's first process is known to have ended. */
bool reader_finds_ended(const struct reader *reader, const struct run *run);

/* Why a run is to end although its container has not. All zero lets it go on. */
struct cut {
    const char *reason;
    bool is_crowded; /* see run_conclude_crowded */
};

/*
 * Reads a loaded run's sources, and concludes the run if it is over. With a cut it is concluded anyway, if it
 * can be read. The caller has run_lock, and has found that nobody holds the directory.
 */
void reader_refresh(struct reader *reader, struct run *run, struct cut cut);
