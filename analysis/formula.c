#include "analysis/formula.h"

#include "analysis/evaluate.h"
#include "analysis/side.h"

#include <math.h>

struct report_binder {
    struct binder binder;
    const struct report *report;
    metric_list metrics;
};

static bool find_metric(struct binder *binder, const struct metric *from, const char *name, struct metric *found)
{
    each (metric, ((struct report_binder *)binder)->metrics) {
        if (metric != from && same(metric->name, name)) {
            *found = *metric;
            return true;
        }
    }
    return false;
}

static int bind_leaf(struct binder *binder, const struct metric *from, struct expr *leaf, struct error *error)
{
    const struct report *report = ((struct report_binder *)binder)->report;
    const struct number *event = numbers_find(report->events, leaf->name) ?: report_find_count(report, leaf->name);
    strings names = {0};

    (void)from;
    if (leaf->kind != EXPR_NAME)
        return fail(error, "\"%s\" depends on a machine, and a report does not have it", leaf->name);
    if (event) {
        *leaf = (struct expr){.kind = EXPR_EVENT, .event = (size_t)(event - report->events.items)};
    } else if (resource_find(leaf->name) < RESOURCE_COUNT) {
        *leaf = (struct expr){.kind = EXPR_RESOURCE, .event = resource_find(leaf->name)};
    } else {
        each (known, report->events)
            *PUSH(binder->arena, &names) = known->name;
        return fail(error, "%s was not counted; a formula can use the resources, such as cpu_user, and the events %s",
                    leaf->name, join(binder->arena, names, ", "));
    }
    return 0;
}

/* Returns whether the report has all that the formula names. If not, the metric says so, and the error is set. */
static bool add_metric(struct arena *arena, struct report *report, metric_list all, const struct metric *metric,
                       struct error *error)
{
    struct report_binder binder = {{arena, find_metric, bind_leaf}, report, all};
    struct report_metric added = {metric->name, .unit = "", .status = STATUS_INVALID, .value = NAN, .scale = 1};
    report_metric_list metrics = {0};
    struct bound bound;

    if (metric_bind(&binder.binder, metric, metric->formula, &bound, error) == 0)
        added.program = program_write(arena, &bound, bound.events.items);
    else
        added.reason = arena_strdup(arena, error->message);

    struct report alone = *report;
    alone.metrics = (report_metric_list){&added, 1};
    report_evaluate(&alone);
    each (known, report->metrics)
        if (!same(known->name, metric->name))
            *PUSH(arena, &metrics) = *known;
    *PUSH(arena, &metrics) = added;
    report->metrics = metrics;
    return added.program;
}

int reports_add_metrics(struct arena *arena, report_list reports, metric_list metrics, struct error *error)
{
    each (metric, metrics) {
        bool any_has_it = !reports.count;

        each (report, reports) {
            if (report_find_number(report, metric->name) || same(metric->name, DURATION))
                return fail_as_usage(error, "-M %s: a number has that name already", metric->name);
            any_has_it |= add_metric(arena, report, metrics, metric, error);
        }
        if (!any_has_it)
            return fail_as_usage(error, "-M %s: %s", metric->name, error->message);
    }
    return 0;
}
