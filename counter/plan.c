#include "counter/plan.h"

#include "base/text.h"
#include "counter/grouping.h"
#include "counter/plan_metrics.h"
#include "pmu/capacity.h"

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

int plan_find_mistake(const struct plan *plan, struct error *error)
{
    each (event, plan->events)
        if (event->status == STATUS_INVALID)
            return fail(error, "%s: %s", event->name, event->reason);
    each (metric, plan->metrics)
        if (metric->status == STATUS_INVALID)
            return fail(error, "%s: %s", metric->name, metric->reason);
    return 0;
}

size_t plan_fds(const struct plan *plan)
{
    size_t fds = 0;

    each (event, plan->events)
        each (encoding, event->encodings)
            fds += event->status == STATUS_COUNTED ? encoding->cpus.count : 0;
    return fds;
}

uint64_t plan_fingerprint(const struct plan *plan)
{
    uint64_t hash = HASH_SEED;

    each (event, plan->events) {
        const uint64_t shape[] = {event->status, event->modifiers, (uint64_t)event->group, event->encodings.count};

        hash = hash_bytes(hash, shape, sizeof shape);
        each (encoding, event->encodings) {
            hash = hash_bytes(hash, &encoding->type, sizeof encoding->type);
            hash = hash_bytes(hash, encoding->config, sizeof encoding->config);
        }
    }
    return hash;
}

indexes plan_opening_order(struct arena *arena, const struct plan *plan)
{
    indexes order = {0};

    for (int leaders = 1; leaders >= 0; leaders--)
        each (event, plan->events)
            if ((event->group >= 0 && event->encodings.count && is_slots(event->encodings.items)) == leaders)
                *PUSH(arena, &order) = (size_t)(event - plan->events.items);
    return order;
}
