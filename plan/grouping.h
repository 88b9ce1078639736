/* Decides which events are counted together. */
#pragma once

#include "plan/plan.h"

/*
 * Finds or adds a metric's events, so that those which need the CPU's counters share a group. Returns false if they
 * were not grouped although they should be. positions[i] is then where needed[i] is in the plan.
 */
bool grouping_add_events(struct machine *machine, struct plan *plan, const struct event *const *needed, size_t count,
                         bool may_group, size_t *positions);

/* Dissolves the weak groups that do not fit, and gives Intel's topdown-* events their leader. */
void grouping_adjust_listed(struct machine *machine, struct plan *plan);
/* Numbers the groups from 0 in the order of their first events. */
void grouping_renumber(struct arena *arena, struct plan *plan);
bool grouping_fits(struct machine *machine, const struct plan *plan, int group);

/* The first event of the plan that counts the same, or -1. */
ptrdiff_t plan_find_event(const struct plan *plan, const struct event *event);
