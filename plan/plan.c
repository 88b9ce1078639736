#include "plan/plan.h"

#include "base/text.h"
#include "pmu/capacity.h"

#include <linux/perf_event.h>

int plan_check_valid(const struct plan *plan, struct error *error)
{
    each (event, plan->events)
        if (event->status == STATUS_INVALID)
            return fail(error, "%s: %s", event->name, event->reason);
    each (metric, plan->metrics)
        if (metric->status == STATUS_INVALID)
            return fail(error, "%s: %s", metric->name, metric->reason);
    return 0;
}

bool event_is_opened(const struct event *event)
{
    return event->status == STATUS_COUNTED && event->encodings.count && !event->copy_of;
}

struct event event_on_cpu(struct arena *arena, const struct event *whole, int cpu)
{
    struct event event = *whole;

    event.encodings.items = NULL;
    event.encodings.count = 0;
    each (encoding, whole->encodings) {
        if (!ranges_contain(encoding->cpus, cpu))
            continue;

        struct encoding *kept = PUSH(arena, &event.encodings);
        *kept = *encoding;
        kept->cpus = (ranges){arena_copy(arena, &cpu, 1, sizeof cpu), 1};
    }
    if (whole->encodings.count && !event.encodings.count && event.status == STATUS_COUNTED) {
        event.status = STATUS_UNSUPPORTED;
        event.reason = "it does not count on this CPU";
    }
    return event;
}

size_t plan_fds(const struct plan *plan)
{
    size_t fds = 0;

    each (event, plan->events)
        each (encoding, event->encodings)
            fds += event_is_opened(event) ? encoding->cpus.count : 0;
    return fds;
}

static uint64_t hash_event(uint64_t hash, const struct event *event, int group)
{
    const uint64_t shape[] = {event->status, event->modifiers, (uint64_t)group, event->encodings.count};

    hash = hash_bytes(hash, shape, sizeof shape);
    if (event->copy_of)
        hash = hash_bytes(hash, &event->copy_of, sizeof event->copy_of);
    if (event->filter)
        hash = hash_bytes(hash, event->filter, strlen(event->filter));
    hash = hash_bytes(hash, event->only_cpus.items, event->only_cpus.count * sizeof(int));
    each (encoding, event->encodings) {
        hash = hash_bytes(hash, &encoding->type, sizeof encoding->type);
        hash = hash_bytes(hash, encoding->config, sizeof encoding->config);
    }
    return hash;
}

uint64_t event_fingerprint(const struct event *event)
{
    return hash_event(HASH_SEED, event, -1);
}

uint64_t plan_fingerprint(const struct plan *plan)
{
    uint64_t hash = HASH_SEED;

    each (event, plan->events)
        hash = hash_event(hash, event, event->group);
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

bool plan_may_multiplex(const struct plan *plan, const struct event *event)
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
