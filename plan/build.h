/* Builds a plan: the events, groups and formulas with which one machine counts a profile. */
#pragma once

#include "config/config.h"
#include "plan/plan.h"

/*
 * Builds `plan` in the machine's arena, with pointers into `profile`. Fails only if the profile is empty or needs more
 * than `max_events`, or the online CPUs are unknown. Other problems are recorded in the event or metric concerned.
 */
int plan_build(struct machine *machine, const struct profile *profile, size_t max_events, struct plan *plan,
               struct error *error);
