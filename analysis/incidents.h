/* Finds a run's incidents, and what holds it back now, in what its recorder has kept. docs/history.md has the rules. */
#pragma once

#include "model/recorder.h"
#include "model/report.h"

/* Returns whom the container mostly waited behind during a spell of contention, such as "container db"; or NULL. */
typedef const char *neighbour_finder(void *context, const struct recorded_spell *spell);

/* `report` is at the recording's last reading, and has its readings as its history. */
struct incidents incidents_of(struct arena *arena, const struct report *report, const struct recording *recording,
                              neighbour_finder *find_neighbour, void *context);
/* The CPUs in use over the last steps of a running container's readings, which cover at least 5 s if the run does. */
struct cpus_now cpus_now_of(reading_list readings);
