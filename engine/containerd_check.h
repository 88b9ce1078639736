/* What `doctor` finds out about containerd. */
#pragma once

#include "engine/engine.h"

enum reach containerd_check(struct checklist *list, const struct config *config, struct wiring *wiring);
int containerd_run_trial(struct trial *trial, const struct wiring *wiring, struct error *error);
