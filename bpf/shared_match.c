#include "bpf/shared_match.h"

#include "bpf/pins.h"
#include "plan/build.h"

enum { ANY_GROUP = -1 };

struct instance {
    const struct shared_info *info;
    struct shared_details details;
};

static struct open_result open_result_at(const struct shared_info *info, size_t event)
{
    return (struct open_result){info->open_results[event].error, info->open_results[event].flags};
}

bool shared_rebuild_plan(struct machine *machine, const struct config *config, const struct shared *shared,
                         struct plan *plan)
{
    struct profile profile;
    struct error error;

    return config_profile(machine->arena, config, shared->info.profile, &profile, &error) == 0 &&
           plan_build(machine, &profile, config->max_events, plan, &error) == 0 &&
           plan_fingerprint(plan) == shared->info.fingerprint;
}

struct counters shared_describe_counters(struct arena *arena, const struct shared *shared, const struct plan *plan)
{
    struct counters counters = {.open_results = NEW(arena, struct open_result, plan->events.count)};

    for (size_t index = 0; index < plan->events.count; index++) {
        const struct event *event = &plan->events.items[index];
        const struct open_result result = counters.open_results[index] = open_result_at(&shared->info, index);

        for (size_t i = 0; event_is_opened(event) && !result.error && i < event->encodings.count; i++)
            if (open_result_has_encoding(result, i))
                *PUSH(arena, &counters.all) = (struct counter){.event = index, .encoding = &event->encodings.items[i]};
    }
    return counters;
}

bool shared_match_whole(struct arena *arena, const struct shared *shared, const struct plan *plan,
                        struct shared_match *match)
{
    const struct shared_info *info = &shared->info;

    if (info->fingerprint != plan_fingerprint(plan) || info->events != plan->events.count)
        return false;
    *match = (struct shared_match){.open_results = NEW(arena, struct open_result, info->events)};
    for (size_t i = 0; i < info->events; i++)
        match->open_results[i] = open_result_at(info, i);
    for (size_t i = 0; i < info->counters; i++)
        *PUSH(arena, &match->counters) = i;
    return true;
}

/* The index of the instance's event that equals `event` and is in `group`; or -1. */
static ptrdiff_t find_event(const struct instance *instance, const struct event *event, int group)
{
    uint64_t fingerprint = event_fingerprint(event);

    for (size_t i = 0; i < MIN(instance->info->events, LENGTH(instance->details.events)); i++) {
        bool is_in_group = group == ANY_GROUP || instance->details.events[i].group == group;

        if (is_in_group && instance->details.events[i].fingerprint == fingerprint)
            return (ptrdiff_t)i;
    }
    return -1;
}

static bool holds_members(const struct instance *instance, int loaded_group, const struct plan *plan, int group)
{
    each (event, plan->events)
        if (event_is_opened(event) && event->group == group && find_event(instance, event, loaded_group) < 0)
            return false;
    return true;
}

static ptrdiff_t find_counterpart(const struct instance *instance, const struct plan *plan, const struct event *event)
{
    if (event->group < 0 || !plan_may_multiplex(plan, event))
        return find_event(instance, event, ANY_GROUP);
    for (int group = 0; group < (int)instance->info->events; group++)
        if (holds_members(instance, group, plan, event->group))
            return find_event(instance, event, group);
    return -1;
}

bool shared_match_part(struct arena *arena, const struct shared *shared, const struct plan *plan,
                       struct shared_match *match)
{
    struct instance instance = {.info = &shared->info};

    if (shared_match_whole(arena, shared, plan, match))
        return true;
    if (!map_lookup(shared->details, &(uint32_t){0}, &instance.details))
        return false;
    *match = (struct shared_match){.open_results = NEW(arena, struct open_result, plan->events.count)};
    each (event, plan->events) {
        if (!event_is_opened(event))
            continue;

        ptrdiff_t found = find_counterpart(&instance, plan, event);
        if (found < 0)
            return false;

        struct open_result result = open_result_at(instance.info, (size_t)found);
        size_t counter = instance.details.events[found].first_counter;
        match->open_results[event - plan->events.items] = result;
        for (size_t i = 0; !result.error && i < event->encodings.count; i++)
            if (open_result_has_encoding(result, i))
                *PUSH(arena, &match->counters) = counter++;
    }
    return match->counters.count && match->counters.count <= SHARED_MOST_COUNTERS;
}
