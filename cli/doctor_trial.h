/* Runs a trial container through an engine, to see whether it is counted, and then removes it with its report. */
#pragma once

#include "engine/engine.h"

enum trial_result {
    TRIAL_NONE, /* no trial was made */
    TRIAL_COUNTED,
    TRIAL_SKIPPED,     /* its report has no count; `why` says why */
    TRIAL_UNSEEN,      /* it ran, and has no report */
    TRIAL_NOT_STARTED, /* `why` has the engine's words */
};

/* Runs the trial, with SIGINT, SIGTERM and SIGHUP blocked. `config` is the configuration that the hook will use. */
enum trial_result doctor_trial(struct arena *arena, const struct engine *engine, const struct integration *integration,
                               const struct config *config, struct error *why);
