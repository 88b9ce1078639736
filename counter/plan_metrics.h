/* The part of planning that finds a profile's metrics and brings in their events. */
#pragma once

#include "counter/plan.h"

void plan_add_metrics(struct machine *machine, const struct profile *profile, size_t max_events, struct plan *plan);
