/* What perf's generic events, such as cache-misses, really count on the CPUs of each vendor. */
#pragma once

#include "pmu/event.h"

/* A static description of the event on `core`; NULL unless it is a generic event that differs between vendors. */
const char *generic_meaning(struct pmu *core, uint32_t type, uint64_t config);
/* Whether the kernel maps two different generic events to the same hardware event, as it does on Arm. */
bool generic_events_coincide(const struct event *a, const struct event *b);
