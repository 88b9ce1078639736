/* Adds metrics to reports that have been made already, from formulas over the numbers that those have. */
#pragma once

#include "metrics/metric.h"
#include "model/report.h"

/* Fails as wrong usage if a formula names what none of the reports has, or a metric's name is taken by a number. */
int reports_add_metrics(struct arena *arena, report_list reports, metric_list metrics, struct error *error);
