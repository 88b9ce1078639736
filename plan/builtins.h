/* The built-in metrics. Each means one thing, so its formula may differ from one CPU to the next. */
#pragma once

#include "metrics/metric.h"
#include "pmu/machine.h"

strings builtin_metric_names(struct arena *arena);
/*
 * The metric as this machine has it: with a formula, or with a refusal. Where the cores of a hybrid differ in it, one
 * for each core PMU that has it. None if there is no such name.
 */
metric_list builtin_metric(struct machine *machine, const char *name);
