/*
 * Predicts how many events a core PMU can count at once. The kernel checks a group only against an empty PMU, so it
 * accepts groups that can never be scheduled beside the NMI watchdog.
 */
#pragma once

#include "pmu/event.h"

/* The number of general-purpose counters that this kind of CPU is taken to have. */
unsigned capacity_general(struct pmu *core);
/* The number of general-purpose counters that the `count` events and the watchdog leave free. */
unsigned capacity_left(struct pmu *core, const struct event *const *events, size_t count);
/* Whether every core PMU can count all `count` events at once, beside the watchdog if that is on. */
bool capacity_fits(struct machine *machine, const struct event *const *events, size_t count);

/* Whether this is one of Intel's topdown-* events, which the kernel opens only in a group led by `slots`. */
bool needs_slots_leader(const struct encoding *encoding);
bool is_slots(const struct encoding *encoding);
