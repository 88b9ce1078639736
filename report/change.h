/* How each number differs between two sets of repeats. */
#pragma once

#include "report/repeats.h"

struct change {
    const char *name;
    struct sample before, after;
    double percent; /* NaN if a side has no value */
    double noise; /* in percent: the 95% interval of the change, by Welch's test. NaN without repeats on both sides. */
    bool beyond_noise;
};
typedef LIST(struct change) change_list;

struct change change_of(report_list before, report_list after, const char *name);
/* The duration, then the events, metrics and resources of either side. */
change_list changes_between(struct arena *arena, report_list before, report_list after);
