#include "plan/plan.h"

#include "base/text.h"
#include "pmu/capacity.h"

#include <linux/perf_event.h>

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
        if (event->filter)
            hash = hash_bytes(hash, event->filter, strlen(event->filter));
        each (encoding, event->encodings) {
            hash = hash_bytes(hash, &encoding->type, sizeof encoding->type);
            hash = hash_bytes(hash, encoding->config, sizeof encoding->config);
        }
    }
    return hash;
}

static bool needs_counter(const struct event *event)
{
    each (encoding, event->encodings) {
        bool is_software = encoding->type == PERF_TYPE_SOFTWARE || encoding->type == PERF_TYPE_TRACEPOINT ||
                           same(encoding->pmu, "msr");

        if (event->status == STATUS_COUNTED && !is_software)
            return true;
    }
    return false;
}

bool plan_may_wait(const struct plan *plan, const struct event *event)
{
    if (event->group < 0)
        return needs_counter(event);
    each (member, plan->events)
        if (member->group == event->group && needs_counter(member))
            return true;
    return false;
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
