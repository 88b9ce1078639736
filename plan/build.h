/* Makes the plan of a profile. */
#pragma once

#include "config/config.h"
#include "plan/plan.h"

/*
 * Fails only for a profile that is empty or has more than `max_events`; all else is refused item by item. The plan
 * lives in the machine's arena, and points into the profile.
 */
int plan_build(struct machine *machine, const struct profile *profile, size_t max_events, struct plan *plan,
               struct error *error);
