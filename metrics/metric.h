/* The definition of a metric: a named formula over events, with the fields of perf's JSON files. */
#pragma once

#include "base/json.h"

/* An absent field is NULL. */
struct metric {
    const char *name, *formula, *scale_unit, *groups, *description, *constraint, *threshold;
    const char *pmu;          /* the core PMU that it applies to on a hybrid CPU */
    bool from_table, builtin; /* from the vendor tables, or built in; else from the user's profile */
    const char *refusal;      /* why a built-in metric has no formula on this machine */
};
typedef LIST(struct metric) metric_list;

/* Reads "MetricName", "MetricExpr" and perf's other keys. The strings point into `object`. */
struct metric metric_from_json(const struct json *object);
/* Splits `scale_unit`, such as "100%": returns the factor, by default 1, and points `unit` at the rest. */
double metric_scale(const struct metric *metric, const char **unit);
