/* A metric's definition, in perf's JSON form, and the built-in ones. */
#pragma once

#include "base/json.h"

/* An absent field is NULL. */
struct metric {
    const char *name, *formula, *scale_unit, *groups, *description, *constraint, *threshold;
    const char *pmu; /* the core PMU of a hybrid that it is meant for */
    bool from_table, builtin;
};
typedef LIST(struct metric) metric_list;

/* The last has no name. */
extern const struct metric builtin_metrics[];

struct metric metric_from_json(const struct json *object);
/* Splits "100%" into its factor and unit. */
double metric_scale(const struct metric *metric, const char **unit);
/* Without regard to case. */
bool metric_in_group(const struct metric *metric, const char *group);
