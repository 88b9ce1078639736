#include "report/change.h"

#include <math.h>

/* Student's t for 95%, both tails; the series is within 1% from three degrees of freedom up. */
static double critical_t(double freedom)
{
    return freedom < 2   ? 12.706
           : freedom < 3 ? 4.303
                         : 1.96 + 2.372 / freedom + 2.823 / pow(freedom, 2) + 2.556 / pow(freedom, 3);
}

struct change change_of(report_list before, report_list after, const char *name)
{
    struct change change = {name, sample_of(before, name), sample_of(after, name), NAN, NAN, false};
    double base = fabs(change.before.mean), difference = change.after.mean - change.before.mean;

    if (!status_has_value(change.before.status) || !status_has_value(change.after.status))
        return change;
    change.percent = difference == 0 ? 0 : difference / base * 100;

    double a = change.before.variance / (double)before.count, b = change.after.variance / (double)after.count;
    double freedom = (a + b) * (a + b) / (a * a / (double)(before.count - 1) + b * b / (double)(after.count - 1));
    double margin = a + b == 0 ? 0 : critical_t(freedom) * sqrt(a + b);
    change.noise = margin == 0 ? 0 : margin / base * 100;
    change.beyond_noise = fabs(difference) > margin;
    return change;
}

change_list changes_between(struct arena *arena, report_list before, report_list after)
{
    const struct report *sides[] = {before.items, after.items};
    change_list changes = {0};
    strings names = {0};

    *PUSH(arena, &names) = "duration_time";
    for (size_t side = 0; side < LENGTH(sides); side++)
        each (event, sides[side]->events)
            *PUSH(arena, &names) = event->name;
    for (size_t side = 0; side < LENGTH(sides); side++)
        each (metric, sides[side]->metrics)
            *PUSH(arena, &names) = metric_label(arena, metric);
    for (size_t side = 0; side < LENGTH(sides); side++)
        each (resource, sides[side]->resources)
            *PUSH(arena, &names) = resource->name;
    for (size_t i = 0; i < names.count; i++)
        if (!strings_contain((strings){names.items, i}, names.items[i]))
            *PUSH(arena, &changes) = change_of(before, after, names.items[i]);
    return changes;
}
