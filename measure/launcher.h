/* Runs containers under podman or Docker, one at a time, and counts each through a private hook. */
#pragma once

#include "engine/secrets.h"
#include "measure/docker_hold.h"
#include "measure/intervals.h"
#include "measure/job.h"
#include "measure/repeat_input.h"
#include "stacks/recorder.h"

struct launcher {
    struct context *context;
    const char *engine_name; /* for messages */
    strings engine;          /* the command, with its global options */
    bool is_docker;
    struct docker_hold hold;
    struct private_hook hook;
    struct temporary_directory hooks_dir;    /* under podman */
    struct temporary_directory recorder_dir; /* if stacks may be recorded */
    struct recorder recorder;
    struct repeat_input input;
    struct secrets secrets; /* of all its jobs */
    int signals;
    FILE *errors; /* what the last background job wrote to standard error; or NULL */
    bool interrupted;
    struct printer *printer; /* of the present launch; or NULL */
    struct intervals intervals;
    uint64_t reading_due_ns; /* of the next reading for -D or -I, on CLOCK_MONOTONIC; UINT64_MAX for never */
    label_list digests;      /* of the images so far, by their ids */
};

#define LAUNCHER_CLOSED ((struct launcher){.hold.listener = -1, .hook.attribution = -1, .signals = -1})

/* Chooses the engine, by the values of --podman and --docker or else by PATH. Fails if there is none. Call first. */
int launcher_choose(struct launcher *launcher, struct context *context, const char *podman, const char *docker);
/* Sets the job's arguments from the words that follow "podman run". */
void launcher_set_arguments(struct launcher *launcher, struct job *job, strings words);
/* Fails if the job cannot be counted, or if it `is_repeated` and cannot get the same input each time. */
int launcher_check(struct launcher *launcher, const struct job *job, bool is_repeated);
/* Sets up the hook, and takes over the signals that end a run. Call launcher_close even after a failure. */
int launcher_open(struct launcher *launcher, const struct profile *profile, bool wants_attribution,
                  bool may_record_stacks);
void launcher_close(struct launcher *launcher);
/*
 * Runs the job once, and returns the engine's exit status or -1. Appends to `job->runs`, unless no container started.
 * The caller then stores or discards each new run. `printer`, which may be NULL, applies -D and prints -I's intervals.
 */
int launcher_run(struct launcher *launcher, struct job *job, struct printer *printer);
/* The engine's command with its global options, followed by `words`. */
strings launcher_engine_command(struct launcher *launcher, strings words);
/* Says why launcher_run, which returned `status`, added no run. */
const char *launcher_explain(struct launcher *launcher, const struct job *job, int status);
/* Shows the end of what the last background job wrote to standard error. */
void launcher_show_errors(struct launcher *launcher);
