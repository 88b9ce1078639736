#include "plan/grouping.h"

#include "base/text.h"
#include "pmu/capacity.h"
#include "pmu/resolve.h"

enum { UNGROUPED = -1, ANY_GROUP = -2 };

typedef LIST(const struct event *) event_set;

/* The first encoding that passes `test`; NULL if none does, or the event is refused. */
static const struct encoding *find_encoding(const struct event *event, bool (*test)(const struct encoding *))
{
    each (encoding, event->encodings)
        if (event->status == STATUS_COUNTED && test(encoding))
            return encoding;
    return NULL;
}

static bool is_on_core(const struct encoding *encoding)
{
    return encoding->core;
}

static bool is_pinned_or_exclusive(const struct event *event)
{
    return event->modifiers & (MODIFIER_PINNED | MODIFIER_EXCLUSIVE);
}

static ptrdiff_t find_in(const struct plan *plan, const struct event *event, int group)
{
    each (other, plan->events) {
        if (other->copy_of || (group != ANY_GROUP && other->group != group))
            continue;
        if (group == UNGROUPED && is_pinned_or_exclusive(other))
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
    return find_encoding(event, needs_slots_leader);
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

/* Intel derives the topdown-* events from their leader's count, so the leader's exclusions apply to them all. */
static unsigned exclusions_of(const struct event *event)
{
    return event->modifiers & (MODIFIERS_LEVEL | MODIFIER_GUEST | MODIFIER_HOST | MODIFIER_NON_IDLE);
}

static bool have_same_exclusions(const struct event *a, const struct event *b)
{
    return exclusions_of(a) == exclusions_of(b) && ranges_equal(a->only_cpus, b->only_cpus);
}

static struct event slots_for(struct machine *machine, const struct event *topdown)
{
    struct event_context context = {.machine = machine, .core_pmu = topdown_encoding(topdown)->pmu};
    const char *name = "slots";
    event_list parsed = {0};

    for (unsigned bit = 0; MODIFIER_LETTERS[bit]; bit++)
        if (exclusions_of(topdown) >> bit & 1)
            name = syntax_add_modifier(machine->arena, name, strchr(name, ':'), MODIFIER_LETTERS[bit]);
    events_parse(&context, name, &parsed);
    parsed.items->only_cpus = topdown->only_cpus;
    each (encoding, parsed.items->encodings)
        encoding->cpus = topdown_encoding(topdown)->cpus;
    return parsed.items[0];
}

static void add_slots_leader(struct machine *machine, struct plan *plan, int group)
{
    const struct event *topdown = NULL, *leader = NULL;

    each (event, plan->events) {
        if (event->group == group && !leader && find_encoding(event, is_slots))
            leader = event;
        if (event->group == group && !topdown && topdown_encoding(event))
            topdown = event;
    }
    if (!topdown)
        return;

    const struct event slots = leader ? *leader : slots_for(machine, topdown);
    each (event, plan->events) {
        if (event->group != group || !topdown_encoding(event) || exclusions_of(event) == exclusions_of(&slots))
            continue;
        event->status = STATUS_UNSUPPORTED;
        event->reason = arena_printf(machine->arena,
                                     "Intel counts it with the modifiers of its group's leader, which is %s; give both "
                                     "the same, or put it in a group of its own",
                                     slots.name);
    }
    if (!leader)
        join_group(machine, plan, &slots, group);
}

static int topdown_group(struct plan *plan, const struct event *topdown)
{
    each (event, plan->events)
        if (event->group >= 0 && topdown_encoding(event) && have_same_exclusions(event, topdown))
            return event->group;
    return plan->groups++;
}

static void gather_topdown(struct machine *machine, struct plan *plan)
{
    bool any = false;

    each (event, plan->events) {
        if (event->group < 0 && topdown_encoding(event))
            event->group = topdown_group(plan, event);
        any |= topdown_encoding(event) != NULL;
    }
    for (int group = 0; any && group < plan->groups; group++)
        add_slots_leader(machine, plan, group);
}

void grouping_adjust_listed(struct machine *machine, struct plan *plan)
{
    each (event, plan->events) {
        int group = event->group;

        if (group >= 0 && event->modifiers & MODIFIER_WEAK && !grouping_fits(machine, plan, group))
            each (member, plan->events)
                member->group = member->group == group ? UNGROUPED : member->group;
    }
    gather_topdown(machine, plan);
}

/* The events must fit, and all of Intel's top-down events among them must suit one `slots` leader. */
static bool can_be_one_group(struct machine *machine, event_set set)
{
    const struct event *first = NULL;

    each (event, set) {
        if (!topdown_encoding(*event) && !find_encoding(*event, is_slots))
            continue;
        first = first ?: *event;
        if (!have_same_exclusions(first, *event))
            return false;
    }
    return capacity_fits(machine, set.items, set.count);
}

/* How many of the wanted events the group has, if the others would fit in too; else 0. */
static size_t overlap(struct machine *machine, const struct plan *plan, event_set wanted, int group)
{
    SCOPED_ARENA(scratch);
    event_set all = members(&scratch, plan, group);
    bool takes_no_more = all.count && is_pinned_or_exclusive(all.items[0]);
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
    return can_be_one_group(machine, all) ? present : 0;
}

static bool is_users_group(const struct plan *plan, int group)
{
    each (event, plan->events)
        if (event->group == group && !(event->modifiers & MODIFIER_WEAK))
            return true;
    return false;
}

/* Merges other groups into `group` where they fit whole, which saves counting a wanted event twice. */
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
            helps = helps && !is_pinned_or_exclusive(*event) && find_in(plan, *event, group) < 0;
            *PUSH(&scratch, &all) = *event;
        }
        if (helps && !(is_users_group(plan, group) && is_users_group(plan, other)) && can_be_one_group(machine, all))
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
    if (!can_be_one_group(machine, wanted))
        return UNGROUPED;
    return plan->groups++;
}

bool grouping_add_events(struct machine *machine, struct plan *plan, const struct event *const *needed, size_t count,
                         bool may_group, size_t *positions)
{
    SCOPED_ARENA(scratch);
    event_set wanted = {0};

    /* Software events never wait for a counter, and pinned ones always have theirs. */
    for (size_t i = 0; i < count; i++)
        if (find_encoding(needed[i], is_on_core) && !is_pinned_or_exclusive(needed[i]))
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
