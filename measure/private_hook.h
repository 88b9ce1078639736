/*
 * The hook that `run` and `compare` set up for their own containers, and the runs that it makes. All its settings are
 * in its arguments. It uses the user's run_dir and report_dir, so other commands see its runs, and a run outlives a
 * command that is killed.
 */
#pragma once

#include "engine/hook_call.h"
#include "measure/context.h"
#include "model/report.h"

/* The prefix of the hook's series. A stored run that still has it was never collected by its command. */
#define UNCOLLECTED_SERIES "launch-"

struct private_hook {
    struct arena *arena;
    struct config config;
    struct hook_call call;
    const char *series; /* marks the hook's runs, until the command stores them under their job's series */
    strings run_ids;    /* of the runs that have been collected, which may still have that series */
    int attribution;    /* the fd that keeps attribution loaded; or -1 */

    /* The present launch of a container. */
    uint64_t launched;        /* CLOCK_REALTIME */
    strings earlier_names;    /* in run_dir before the launch; sorted */
    const char *container_id; /* NULL until a run of the container has been seen */
};

/* Fails if the hook's program is missing or report_dir cannot be written. The caller closes `hook->attribution`. */
int private_hook_open(struct context *context, const struct profile *profile, bool wants_attribution,
                      struct private_hook *hook);
/* Call just before each launch. `arena` must last until the launch's runs have been collected. */
void private_hook_begin_launch(struct private_hook *hook, struct arena *arena);
/* The launch's runs in run_dir. Their keepers get `timeout_ns` for a fresh checkpoint; with 0 they are not asked. */
report_list private_hook_live_runs(struct private_hook *hook, struct arena *arena, uint64_t timeout_ns);
/* Returns the launch's ended runs, oldest first, from the store or run_dir. Each run is returned only once. */
report_list private_hook_collect(struct private_hook *hook);
