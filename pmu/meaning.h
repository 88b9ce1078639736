/* What the kernel's generic events count on each maker's CPUs. */
#pragma once

#include "pmu/event.h"

/* For people: where that differs from one maker to the next. Else NULL, as for any event that is not generic. */
const char *generic_meaning(struct pmu *core, uint32_t type, uint64_t config);
/* Whether two generic events of different names are one and the same event of the CPU. */
bool generic_events_coincide(const struct event *a, const struct event *b);
