/* A metric's definition, in perf's JSON form. */
#pragma once

#include "base/json.h"

/* An absent field is NULL. */
struct metric {
    const char *name, *formula, *scale_unit, *groups, *description, *constraint, *threshold;
    const char *pmu; /* the core PMU of a hybrid that it is meant for */
    bool from_table, builtin;
    const char *refusal; /* why a built-in one has no formula on this machine */
};
typedef LIST(struct metric) metric_list;

struct metric metric_from_json(const struct json *object);
/* Splits "100%" into its factor and unit. */
double metric_scale(const struct metric *metric, const char **unit);
