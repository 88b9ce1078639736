/* Puts a plan's events into perf event groups, whose members the kernel always counts at the same time. */
#pragma once

#include "plan/plan.h"

/*
 * Finds or adds the `count` events that a metric needs, and sets positions[i] to the index of needed[i] in the plan.
 * Returns false if its hardware events are not in one group, because they do not fit or `may_group` is false.
 */
bool grouping_add_events(struct machine *machine, struct plan *plan, const struct event *const *needed, size_t count,
                         bool may_group, size_t *positions);

/* Dissolves the weak groups that do not fit, and gives Intel's topdown-* events their leader, `slots`. */
void grouping_adjust_listed(struct machine *machine, struct plan *plan);
/* Numbers the groups from 0 in the order of their first events. */
void grouping_renumber(struct arena *arena, struct plan *plan);
/* Whether the PMUs have enough counters for all members of `group` at once. */
bool grouping_fits(struct machine *machine, const struct plan *plan, int group);

/* The index of the plan's first event that counts the same as `event`, or -1. */
ptrdiff_t plan_find_event(const struct plan *plan, const struct event *event);
