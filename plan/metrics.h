/* The part of planning that finds a profile's metrics and brings in their events. */
#pragma once

#include "config/config.h"
#include "metrics/metric.h"
#include "plan/plan.h"

/* The built-in metrics, then those of the imported tables. */
metric_list metrics_available(struct machine *machine);
/* Stops early once the plan has more than `max_events`. */
void plan_add_metrics(struct machine *machine, const struct profile *profile, size_t max_events, struct plan *plan);
