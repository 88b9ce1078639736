/* The built-in metrics. Each has the same meaning on every CPU, so its formula may differ between CPUs. */
#pragma once

#include "metrics/metric.h"
#include "pmu/machine.h"

/*
 * The built-in metric called `name`, or all of them for NULL, each with this machine's formula or a refusal. Where the
 * cores of a hybrid CPU need different formulas, a metric appears once for each core PMU that can count it.
 */
metric_list builtin_metrics(struct machine *machine, const char *name);
