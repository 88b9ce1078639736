/* What `run` or one side of `compare` repeats, and its runs in the user's store. */
#pragma once

#include "engine/run_arguments.h"
#include "measure/context.h"
#include "model/report.h"

/* What to run, and what its reports are to say of that. */
struct job {
    struct run_arguments arguments;
    struct run_arguments shown; /* the same without secrets, for all that is printed or stored */
    const char *series, *title, *side;
    unsigned interim_tests;
    label_list labels;
    const struct judgement *judgement; /* or NULL */
    bool is_background;                /* its output is not shown, and a signal kills it */
    report_list runs;
};

/* Gives a new run's report the job's series, title, options and labels. */
void job_describe_run(struct arena *arena, const struct job *job, struct report *report);
/* Appends a skipped run, in place of one that gave no report. */
void job_add_skipped_run(struct context *context, struct job *job, const char *reason);
/*
 * Stores the job's runs from that index on, with its judgement, in place of what the hook wrote. If the store has no
 * room they wait in run_dir; that gives a warning, and sets context->has_fallen_short.
 */
void job_store_runs(struct context *context, struct job *job, size_t first);
/* Takes the runs from that index on out of the job and out of the store. */
void job_discard_runs(struct context *context, struct job *job, size_t first);
