/* Which of a load's counters count the events of a plan. */
#pragma once

#include "bpf/shared_maps.h"
#include "counters/opening.h"
#include "plan/plan.h"

struct shared_match {
    struct opening *openings; /* one for each event of the plan */
    indexes counters;         /* the load's, one for each tally */
};

/* False unless the load was made for just those events. */
bool shared_match_whole(struct arena *arena, const struct shared *shared, const struct plan *plan,
                        struct shared_match *match);
/* Also true if it has others beside them, as long as each group of the plan lies within one of its own. */
bool shared_match_part(struct arena *arena, const struct shared *shared, const struct plan *plan,
                       struct shared_match *match);
