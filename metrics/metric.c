#include "metrics/metric.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>

struct metric metric_from_json(const struct json *object)
{
    const char *unit = json_get_string(object, "Unit");

    return (struct metric){
        .name = json_get_string(object, "MetricName"),
        .formula = json_get_string(object, "MetricExpr"),
        .scale_unit = json_get_string(object, "ScaleUnit"),
        .groups = json_get_string(object, "MetricGroup"),
        .description = json_get_string(object, "BriefDescription"),
        .constraint = json_get_string(object, "MetricConstraint"),
        .threshold = json_get_string(object, "MetricThreshold"),
        .pmu = unit && *unit && !same(unit, "cpu") ? unit : NULL,
    };
}

double metric_scale(const struct metric *metric, const char **unit)
{
    const char *text = metric->scale_unit ?: "";
    char *end;
    double factor = strtod(text, &end);
    bool has_factor = end != text && isfinite(factor);

    for (*unit = has_factor ? end : text; isspace((unsigned char)**unit);)
        ++*unit;
    return has_factor ? factor : 1;
}
