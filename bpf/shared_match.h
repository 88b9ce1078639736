/* Relates a plan's events to the counters of a loaded instance of the shared backend. */
#pragma once

#include "bpf/shared_maps.h"
#include "config/config.h"
#include "counters/counters.h"

/* Plans the instance's profile from `config`. False if that fails, or gives other events than the instance counts. */
bool shared_rebuild_plan(struct machine *machine, const struct config *config, const struct shared *shared,
                         struct plan *plan);
/* The instance's counters, without fds, CPUs or tallies. `plan` must be the plan that the instance was loaded with. */
struct counters shared_describe_counters(struct arena *arena, const struct shared *shared, const struct plan *plan);

struct shared_match {
    struct open_result *open_results; /* for each event of the plan */
    indexes counters;                 /* for each tally of the plan, the index of the instance's counter */
};

/* Fills in `match` if the instance was loaded with exactly the events of `plan`. Returns whether it was. */
bool shared_match_whole(struct arena *arena, const struct shared *shared, const struct plan *plan,
                        struct shared_match *match);
/* Like shared_match_whole, but the instance may have more events, if each planned group lies within a loaded one. */
bool shared_match_part(struct arena *arena, const struct shared *shared, const struct plan *plan,
                       struct shared_match *match);
