/* The runs behind `oci-perf compare`. Every job runs once in each round, so other load affects all jobs alike. */
#pragma once

#include "analysis/gate.h"
#include "measure/launcher.h"

enum { MOST_SIDES = 26 };

typedef LIST(struct job) job_list;

/* The caller opens and closes the launcher, and sets the members down to `seed`. */
struct rounds {
    struct launcher launcher;
    job_list jobs; /* one for each side */
    struct comparison_request request;
    uint64_t warm_ups, planned; /* how many rounds of each kind; `planned` doubles while the rules are not settled */
    uint64_t seed;              /* shuffles the order within a round */
    size_t done;                /* whole rounds, without the warm-ups */
    uint64_t started_ns, runs_done;
};

/*
 * Runs the rounds, shows progress on standard error, and stores each run. A signal or a failed job ends it early, and
 * is no failure of this call. After a failure, the jobs keep the runs of the whole rounds so far.
 */
int rounds_run(struct rounds *rounds);
/* Compares the runs so far, and applies the rules. */
struct comparison rounds_judge(const struct rounds *rounds);

/*
 * Shows progress before the run at `position` in a round. A log gets a line for each round, and a terminal one that
 * changes.
 */
void rounds_show_stage(const char *stage, size_t position);
/* Removes that line from a terminal. */
void rounds_clear_progress(void);
