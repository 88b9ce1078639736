#include "plan/build.h"

#include "plan/grouping.h"
#include "plan/metrics.h"
#include "pmu/resolve.h"

int plan_build(struct machine *machine, const struct profile *profile, size_t max_events, struct plan *plan,
               struct error *error)
{
    struct event_context context = {.machine = machine};

    *plan = (struct plan){.profile = profile->name};
    if (!machine_online_cpus(machine).count)
        return fail(error, "cannot read %s/sys/devices/system/cpu/online", machine->root ?: "");
    each (list, profile->events)
        events_parse(&context, *list, &plan->events);
    plan->groups = context.groups;
    if (plan->events.count <= max_events) {
        grouping_settle_listed(machine, plan);
        plan_add_metrics(machine, profile, max_events, plan);
        grouping_renumber(machine->arena, plan);
    }
    if (plan->events.count > max_events)
        return fail(error, "profile \"%s\" needs %zu events or more, and the budget is %zu; raise \"max_events\"",
                    profile->name, plan->events.count, max_events);
    if (!plan->events.count && !plan->metrics.count)
        return fail(error, "profile \"%s\" lists no events and no metrics", profile->name);
    return 0;
}
