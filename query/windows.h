/* Finds the window of a container's run that lies in a range of time. */
#pragma once

#include "config/config.h"
#include "model/report.h"
#include "query/time_range.h"

/*
 * The window of `latest`, which is a container's latest run. If that began after the range, takes the latest earlier
 * run of the same name and pod that reaches into it. Fails as report_window does.
 */
int query_window(struct arena *arena, const struct config *config, const struct report *latest, struct time_range range,
                 struct report *window, struct error *error);
