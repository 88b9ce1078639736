/* Starts, replaces and stops the shared backend, with the checks and the care for live runs that this takes. */
#pragma once

#include "bpf/shared_maps.h"
#include "config/config.h"
#include "plan/plan.h"

/* Why the backend cannot be loaded on this machine, as far as that shows without trying; or NULL. */
const char *shared_obstacle(struct arena *arena, const char *bpf_dir);
/*
 * Loads the backend for `plan` unless it is up to date, and loads or unloads attribution as `config` says. Fails if
 * another profile with other events is loaded, unless `may_replace`. Unusable pins are first removed as by shared_stop.
 */
int shared_start(struct machine *machine, const struct config *config, const struct plan *plan, bool may_replace,
                 struct text *out, struct error *error);
/*
 * Loads the backend anew if it was loaded with this configuration file, and its profile, its settings or this program
 * have changed since. Returns whether it has, or -1.
 */
int shared_reload(struct machine *machine, const struct config *wanted, struct error *error);
/* Ends the backend's runs as partial, removes all pins, and says so in `out`. Also fails if a report is unwritten. */
int shared_stop(const struct config *config, struct text *out, struct error *error);
/* Says how many hardware counters the backend, loaded with `plan`, leaves for other users of the PMU. */
const char *shared_describe_pmu_use(struct machine *machine, const char *bpf_dir, const struct plan *plan);
