/* Adds a profile's metrics to a plan, together with the events that their formulas need. */
#pragma once

#include "config/config.h"
#include "metrics/metric.h"
#include "plan/plan.h"

/* The built-in metrics, then the metrics of the imported vendor tables. */
metric_list metrics_available(struct machine *machine);
/*
 * Appends the profile's metrics, allocated in `machine->arena`. A metric that cannot be counted is appended too, with a
 * status and a reason. Stops early once the plan has more than `max_events` events.
 */
void plan_add_metrics(struct machine *machine, const struct profile *profile, size_t max_events, struct plan *plan);
