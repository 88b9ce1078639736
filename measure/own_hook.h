/*
 * The call of the hook with which `run` and `compare` count their containers. It has the user's run_dir and report_dir,
 * so other commands see those runs, and a run outlives a command that is killed. All its settings are in its arguments.
 */
#pragma once

#include "engine/hook_call.h"
#include "measure/context.h"

/* The start of the hook's series. A stored run that still has it was never collected by its command. */
#define UNCOLLECTED_SERIES "launch-"

struct own_hook {
    struct config config;
    struct hook_call call;
    const char *series; /* that the hook gives each run, until the command stores the run under its job's series */
    strings run_ids;    /* of the runs that have been collected, which may still have that series */
    int attribution;    /* keeps that loaded; or -1 */
};

/* `hook->attribution` must be -1 before. Even after a failure, the caller closes it. */
int own_hook_open(struct context *context, const struct profile *profile, bool wants_attribution,
                  struct own_hook *hook);
void own_hook_close(struct own_hook *hook);
