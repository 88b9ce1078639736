#include "plan/build.h"

#include "base/text.h"
#include "plan/grouping.h"
#include "plan/metrics.h"
#include "pmu/meaning.h"
#include "pmu/resolve.h"

#include <linux/perf_event.h>

static void set_filter(struct event *event, const char *filter)
{
    if (!filter || event->status != STATUS_COUNTED)
        return;
    if (event->encodings.count && event->encodings.items->type == PERF_TYPE_TRACEPOINT) {
        event->filter = filter;
        return;
    }
    event->status = STATUS_INVALID;
    event->reason = "only a tracepoint takes a filter; give it an -e of its own, just before --filter";
}

/* A tracepoint that is counted under several filters needs a name for each. */
static void name_by_filters(struct arena *arena, event_list events)
{
    bool *has_namesake = NEW(arena, bool, events.count);

    for (size_t i = 0; i < events.count; i++)
        each (other, events)
            has_namesake[i] |= same(other->name, events.items[i].name) && !same(other->filter, events.items[i].filter);
    each (event, events)
        if (event->filter && has_namesake[event - events.items])
            event->name = arena_printf(arena, "%s[%s]", event->name, event->filter);
}

static const struct event *find_namesake(event_list events, const struct event *event)
{
    each (other, events) {
        bool comes_first = other < event || (other > event && !other->written);

        if (comes_first && same(other->name, event->name) && !events_equal(other, event))
            return other;
    }
    return NULL;
}

/* Sums, rules and Prometheus know an event by its name, so of two with one name= they would see only the first. */
static void resolve_name_clashes(struct arena *arena, event_list events)
{
    each (event, events) {
        if (!event->written || !find_namesake(events, event))
            continue;

        const char *clash = arena_printf(
            arena,
            "two different events have the name \"%s\", so %s is reported as it is written; give it a name of its own",
            event->name, event->written);
        event->remark = event->remark ? arena_printf(arena, "%s; but %s", event->remark, clash) : clash;
        event->name = event->written;
        event->written = NULL;
    }
}

static bool may_share_counter(const struct event *event)
{
    return event->status == STATUS_COUNTED && event->group < 0 && !event->copy_of;
}

/* Arm has one event for two generic names, and too few counters to spend a second on it. */
static void share_counters(struct arena *arena, event_list events)
{
    each (event, events) {
        bool is_on_core = event->encodings.count && event->encodings.items->core;

        for (const struct event *earlier = events.items; is_on_core && earlier < event; earlier++) {
            if (!may_share_counter(event) || !may_share_counter(earlier) || !generic_events_coincide(earlier, event))
                continue;
            event->copy_of = (size_t)(earlier - events.items) + 1;
            event->remark = arena_printf(arena, "on this CPU, %s is the same event as %s", event->name, earlier->name);
        }
    }
}

int plan_build(struct machine *machine, const struct profile *profile, size_t max_events, struct plan *plan,
               struct error *error)
{
    struct event_context context = {.machine = machine};

    *plan = (struct plan){.profile = profile->name};
    if (!machine_online_cpus(machine).count)
        return fail(error, "cannot read %s/sys/devices/system/cpu/online", machine->root ?: "");
    for (size_t list = 0; list < profile->events.count; list++) {
        size_t first = plan->events.count;

        events_parse(&context, profile->events.items[list], &plan->events);
        for (size_t i = first; i < plan->events.count; i++)
            set_filter(&plan->events.items[i], profile_filter(profile, list));
    }
    if (profile->filters.count && plan->events.count <= max_events)
        name_by_filters(machine->arena, plan->events);
    plan->groups = context.groups;
    if (plan->events.count <= max_events) {
        grouping_adjust_listed(machine, plan);
        share_counters(machine->arena, plan->events);
        plan_add_metrics(machine, profile, max_events, plan);
        grouping_renumber(machine->arena, plan);
        resolve_name_clashes(machine->arena, plan->events);
    }
    if (plan->events.count > max_events)
        return fail(error, "profile \"%s\" needs %zu events or more, and the budget is %zu; raise \"max_events\"",
                    profile->name, plan->events.count, max_events);
    if (!plan->events.count && !plan->metrics.count)
        return fail(error, "profile \"%s\" lists no events and no metrics", profile->name);
    return 0;
}
