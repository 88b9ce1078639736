/* Runs containers under podman or Docker, one at a time, and counts each through a hook that is set up for it alone. */
#pragma once

#include "engine/secrets.h"
#include "measure/docker_hold.h"
#include "measure/intervals.h"
#include "measure/job.h"
#include "measure/own_runs.h"
#include "measure/repeat_input.h"

struct launcher {
    struct context *context;
    const char *engine_name; /* for messages */
    strings engine;
    bool is_docker;
    struct docker_hold hold;
    struct own_hook hook;
    struct own_runs runs;                 /* of the present launch */
    struct temporary_directory hooks_dir; /* under podman */
    struct repeat_input input;
    struct secrets secrets; /* of all its jobs */
    int signals;
    FILE *errors; /* what the last background job wrote to standard error; or NULL */
    bool interrupted;
    struct printer *printer; /* of the present launch; or NULL */
    struct intervals intervals;
    uint64_t reading_due_ns; /* for those, on CLOCK_MONOTONIC; UINT64_MAX for never */
    label_list digests;      /* of the images so far, by their ids */
};
#define LAUNCHER_CLOSED                                                                                                \
    {                                                                                                                  \
        .hold.listener = -1, .hook.attribution = -1, .signals = -1                                                     \
    }

/* Finds the engine. */
int launcher_choose(struct launcher *launcher, struct context *context, const char *podman, const char *docker);
/* Sets the job's arguments from the words that follow "podman run". */
void launcher_set_arguments(struct launcher *launcher, struct job *job, strings words);
/* Refuses a job that cannot be counted; or that is to run several times, and cannot get the same input each time. */
int launcher_check(struct launcher *launcher, const struct job *job, bool is_repeated);
int launcher_open(struct launcher *launcher, const struct profile *profile, bool wants_attribution);
void launcher_close(struct launcher *launcher);
/*
 * Appends to the job's runs: none if the container was not started. The caller then stores or discards each. Returns
 * the engine's exit status. `printer` applies -D and prints the intervals of -I on standard error; it may be NULL.
 */
int launcher_run(struct launcher *launcher, struct job *job, struct printer *printer);
/* Why a run gave no report. */
const char *launcher_explain(struct launcher *launcher, const struct job *job, int status);
/* Shows the end of what the last background job wrote to standard error. */
void launcher_show_errors(struct launcher *launcher);
