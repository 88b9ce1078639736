/* doctor's proof: a real container, through the engine's own set-up, of which nothing is left afterwards. */
#pragma once

#include "engine/engine.h"

enum trial_result {
    TRIAL_NONE, /* none was made */
    TRIAL_COUNTED,
    TRIAL_SKIPPED,     /* its report has no count; `why` says why */
    TRIAL_UNSEEN,      /* it ran, and has no report */
    TRIAL_NOT_STARTED, /* `why` has the engine's words */
};

/* `config` is the one that the hook will have. */
enum trial_result doctor_trial(struct arena *arena, const struct engine *engine, const struct wiring *wiring,
                               const struct config *config, struct error *why);
