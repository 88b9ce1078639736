/* A job is the container command that `run`, or one side of `compare`, repeats. This file stores its runs. */
#pragma once

#include "engine/run_arguments.h"
#include "measure/context.h"
#include "model/report.h"
#include "stacks/request.h"

struct job {
    struct run_arguments arguments;
    struct run_arguments shown; /* `arguments` without secrets, for everything that is printed or stored */
    const char *series, *title, *side;
    unsigned interim_tests;
    label_list labels;
    const struct judgement *judgement;  /* or NULL */
    const struct stack_request *stacks; /* what to record of each run; or NULL */
    strings extra_options;              /* for the engine, after the user's own options; not shown or stored */
    bool is_background;                 /* its output is not shown, and a signal kills it */
    report_list runs;
};

/* Gives a new run's report the job's series, title, options and labels. */
void job_describe_run(struct arena *arena, const struct job *job, struct report *report);
/* Appends a skipped run to the job, in place of a launch that gave no report. Does not store it. */
void job_add_skipped_run(struct context *context, struct job *job, const char *reason);
/*
 * Stores the job's runs from index `first` on, with its judgement, over what the hook wrote. If that fails, the runs
 * wait in run_dir, a warning is logged, and context->has_fallen_short is set.
 */
void job_store_runs(struct context *context, struct job *job, size_t first);
/* Removes the runs from index `first` on, from the job and from the store. */
void job_discard_runs(struct context *context, struct job *job, size_t first);
