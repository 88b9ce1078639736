#include "plan/grouping.h"

#include "pmu/capacity.h"
#include "pmu/resolve.h"

enum { UNGROUPED = -1, ANY_GROUP = -2 };

typedef LIST(const struct event *) event_set;

static bool any_encoding(const struct event *event, bool (*test)(const struct encoding *))
{
    each (encoding, event->encodings)
        if (event->status == STATUS_COUNTED && test(encoding))
            return true;
    return false;
}

static bool is_on_core(const struct encoding *encoding)
{
    return encoding->core;
}

static bool keeps_to_itself(const struct event *event)
{
    return event->modifiers & (MODIFIER_PINNED | MODIFIER_EXCLUSIVE);
}

static ptrdiff_t find_in(const struct plan *plan, const struct event *event, int group)
{
    each (other, plan->events) {
        if (group != ANY_GROUP && other->group != group)
            continue;
        if (group == UNGROUPED && keeps_to_itself(other))
            continue;
        if (events_equal(other, event))
            return other - plan->events.items;
    }
    return -1;
}

ptrdiff_t plan_find_event(const struct plan *plan, const struct event *event)
{
    return find_in(plan, event, ANY_GROUP);
}

static size_t add_event(struct arena *arena, struct plan *plan, struct event event, int group)
{
    event.group = group;
    *PUSH(arena, &plan->events) = event;
    return plan->events.count - 1;
}

static event_set members(struct arena *arena, const struct plan *plan, int group)
{
    event_set set = {0};

    each (event, plan->events)
        if (event->group == group && event->status == STATUS_COUNTED)
            *PUSH(arena, &set) = event;
    return set;
}

bool grouping_fits(struct machine *machine, const struct plan *plan, int group)
{
    SCOPED_ARENA(scratch);
    event_set set = members(&scratch, plan, group);

    return capacity_fits(machine, set.items, set.count);
}

static const struct encoding *topdown_encoding(const struct event *event)
{
    each (encoding, event->encodings)
        if (event->status == STATUS_COUNTED && needs_slots_leader(encoding))
            return encoding;
    return NULL;
}

/* Moves an ungrouped instance into the group, or else adds one. A copy is weak, so that its group may dissolve. */
static size_t join_group(struct machine *machine, struct plan *plan, const struct event *event, int group)
{
    ptrdiff_t member = find_in(plan, event, group);

    if (member >= 0)
        return (size_t)member;

    ptrdiff_t ungrouped = find_in(plan, event, UNGROUPED);
    size_t index = ungrouped >= 0 ? (size_t)ungrouped : add_event(machine->arena, plan, *event, group);
    plan->events.items[index].group = group;
    plan->events.items[index].modifiers |= MODIFIER_WEAK;
    return index;
}

static void add_slots_leader(struct machine *machine, struct plan *plan, int group)
{
    const struct encoding *topdown = NULL;
    event_list leader = {0};

    each (event, plan->events) {
        if (event->group == group && any_encoding(event, is_slots))
            return;
        if (event->group == group && !topdown)
            topdown = topdown_encoding(event);
    }
    if (topdown)
        events_parse(&(struct event_context){.machine = machine, .core_pmu = topdown->pmu}, "slots", &leader);
    if (leader.count)
        join_group(machine, plan, leader.items, group);
}

static int topdown_group(struct plan *plan)
{
    each (event, plan->events)
        if (event->group >= 0 && topdown_encoding(event))
            return event->group;
    return plan->groups++;
}

static void gather_topdown(struct machine *machine, struct plan *plan)
{
    bool any = false;

    each (event, plan->events) {
        if (event->group < 0 && topdown_encoding(event))
            event->group = topdown_group(plan);
        any |= topdown_encoding(event) != NULL;
    }
    for (int group = 0; any && group < plan->groups; group++)
        add_slots_leader(machine, plan, group);
}

void grouping_settle_listed(struct machine *machine, struct plan *plan)
{
    each (event, plan->events) {
        int group = event->group;

        if (group >= 0 && event->modifiers & MODIFIER_WEAK && !grouping_fits(machine, plan, group))
            each (member, plan->events)
                member->group = member->group == group ? UNGROUPED : member->group;
    }
    gather_topdown(machine, plan);
}

/* How many of the wanted events the group has, if the others would fit in too; else 0. */
static size_t overlap(struct machine *machine, const struct plan *plan, event_set wanted, int group)
{
    SCOPED_ARENA(scratch);
    event_set all = members(&scratch, plan, group);
    bool takes_no_more = all.count && keeps_to_itself(all.items[0]);
    size_t present = 0;

    each (event, wanted) {
        if (find_in(plan, *event, group) >= 0)
            present++;
        else
            *PUSH(&scratch, &all) = *event;
    }
    if (!present)
        return 0;
    if (present < wanted.count && takes_no_more)
        return 0;
    return capacity_fits(machine, all.items, all.count) ? present : 0;
}

static bool was_written(const struct plan *plan, int group)
{
    each (event, plan->events)
        if (event->group == group && !(event->modifiers & MODIFIER_WEAK))
            return true;
    return false;
}

/* Where there is room for a whole other group, taking it in saves counting one of its events twice. */
static void absorb_groups(struct machine *machine, struct plan *plan, event_set wanted, int group)
{
    for (int other = 0; other < plan->groups; other++) {
        SCOPED_ARENA(scratch);
        event_set all = members(&scratch, plan, group), theirs = members(&scratch, plan, other);
        bool helps = false;

        each (event, wanted) {
            bool is_missing = find_in(plan, *event, group) < 0, is_theirs = find_in(plan, *event, other) >= 0;

            helps |= is_missing && is_theirs;
            if (is_missing && !is_theirs)
                *PUSH(&scratch, &all) = *event;
        }
        each (event, theirs) {
            helps = helps && !keeps_to_itself(*event) && find_in(plan, *event, group) < 0;
            *PUSH(&scratch, &all) = *event;
        }
        if (helps && !(was_written(plan, group) && was_written(plan, other)) &&
            capacity_fits(machine, all.items, all.count))
            each (event, plan->events)
                event->group = event->group == other ? group : event->group;
    }
}

/* The group that already has most of the events and room for the rest, or else a new one, or else none. */
static int choose_group(struct machine *machine, struct plan *plan, event_set wanted)
{
    size_t most = 0;
    int best = UNGROUPED;

    for (int group = 0; group < plan->groups; group++) {
        size_t present = overlap(machine, plan, wanted, group);

        if (present > most) {
            most = present;
            best = group;
        }
    }
    if (best >= 0) {
        absorb_groups(machine, plan, wanted, best);
        return best;
    }
    if (!capacity_fits(machine, wanted.items, wanted.count))
        return UNGROUPED;
    return plan->groups++;
}

bool grouping_place(struct machine *machine, struct plan *plan, const struct event *const *needed, size_t count,
                    bool may_group, size_t *positions)
{
    SCOPED_ARENA(scratch);
    event_set wanted = {0};

    /* Software events never wait for a counter, and pinned ones always have theirs. */
    for (size_t i = 0; i < count; i++)
        if (any_encoding(needed[i], is_on_core) && !keeps_to_itself(needed[i]))
            *PUSH(&scratch, &wanted) = needed[i];

    int group = wanted.count > 1 && may_group ? choose_group(machine, plan, wanted) : UNGROUPED;
    for (size_t i = 0, next = 0; i < count; i++) {
        bool is_wanted = next < wanted.count && wanted.items[next] == needed[i];
        ptrdiff_t found = plan_find_event(plan, needed[i]);

        next += is_wanted;
        if (is_wanted && group >= 0)
            positions[i] = join_group(machine, plan, needed[i], group);
        else
            positions[i] = found >= 0 ? (size_t)found : add_event(machine->arena, plan, *needed[i], UNGROUPED);
    }
    if (wanted.count)
        gather_topdown(machine, plan);
    return wanted.count < 2 || group >= 0;
}

void grouping_renumber(struct arena *arena, struct plan *plan)
{
    int *numbers = NEW(arena, int, (size_t)plan->groups);

    plan->groups = 0;
    each (event, plan->events) {
        if (event->group >= 0 && !numbers[event->group])
            numbers[event->group] = ++plan->groups;
        if (event->group >= 0)
            event->group = numbers[event->group] - 1;
    }
}
