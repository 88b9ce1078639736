/*
 * How many events a core PMU counts at once. The kernel checks a group against an empty PMU only, so it accepts one
 * that will never run beside the NMI watchdog; the plan has to know better.
 */
#pragma once

#include "pmu/event.h"

/* General-purpose counters, by kind of CPU. */
unsigned capacity_general(struct pmu *core);
/* How many of those the events and the watchdog leave free. */
unsigned capacity_left(struct pmu *core, const struct event *const *events, size_t count);
/* Whether the events' encodings on every core PMU fit together, and beside the watchdog if there is one. */
bool capacity_fits(struct machine *machine, const struct event *const *events, size_t count);

/* Intel's topdown-* events, which the kernel opens only in a group led by `slots`. */
bool needs_slots_leader(const struct encoding *encoding);
bool is_slots(const struct encoding *encoding);
