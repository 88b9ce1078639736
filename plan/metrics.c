#include "plan/metrics.h"

#include "metrics/program.h"
#include "plan/builtins.h"
#include "plan/grouping.h"
#include "pmu/event_table.h"
#include "pmu/resolve.h"

#include <strings.h>

struct named_event {
    const char *name, *pmu;
    struct event event;
};

struct planner {
    struct binder binder; /* first, so that the callbacks find the rest */
    struct machine *machine;
    const struct profile *profile;
    struct plan *plan;
    size_t listed; /* how many of the plan's events the profile lists itself */
    metric_list own, chosen;
    struct arena *scratch; /* holds `named` */
    LIST(struct named_event) named;
};

static const char *or_null(const char *string)
{
    return *string ? string : NULL;
}

static struct metric metric_from_row(struct event_table_row row)
{
    return (struct metric){row.name,       row.definition,         row.scale_unit,   row.groups,        row.description,
                           row.constraint, or_null(row.threshold), or_null(row.pmu), .from_table = true};
}

metric_list metrics_available(struct machine *machine)
{
    event_table_rows rows = event_table_all(machine, TABLE_METRICS);
    metric_list metrics = builtin_metrics(machine, NULL);

    each (row, rows)
        *PUSH(machine->arena, &metrics) = metric_from_row(table_row_copy(machine->arena, row));
    return metrics;
}

/* The profile's own come first, then the built-in ones, then the tables'. A vendor's formula sees only the tables. */
static metric_list metrics_named(struct planner *planner, const char *name, bool only_tables, bool any_case)
{
    struct arena *arena = planner->machine->arena;
    int (*compare)(const char *, const char *) = any_case ? strcasecmp : strcmp;
    metric_list found = {0};

    each (own, planner->own)
        if (!only_tables && compare(own->name, name) == 0)
            *PUSH(arena, &found) = *own;
    if (!only_tables && !found.count)
        found = builtin_metrics(planner->machine, any_case ? lowercase(arena, name) : name);

    event_table_rows rows =
        found.count ? (event_table_rows){0} : event_table_find(planner->machine, TABLE_METRICS, name);
    each (row, rows)
        if (compare(row->name, name) == 0)
            *PUSH(arena, &found) = metric_from_row(*row);
    return found;
}

/* The profile's event called `name`, or NULL. An event's own name outranks a name= term. */
static struct event *listed_event(const struct planner *planner, const char *name)
{
    struct event *found = NULL;

    for (size_t i = 0; i < planner->listed; i++) {
        struct event *event = &planner->plan->events.items[i];

        if (same(event->name, name) && (!found || (found->written && !event->written)))
            found = event;
    }
    return found;
}

static bool find_metric(struct binder *binder, const struct metric *from, const char *name, struct metric *found)
{
    struct planner *planner = (struct planner *)binder;

    if (from->builtin || (!from->from_table && listed_event(planner, name)))
        return false;

    metric_list candidates = metrics_named(planner, name, from->from_table, false);
    each (candidate, candidates) {
        if (!candidate->pmu || !from->pmu || same(candidate->pmu, from->pmu)) {
            *found = *candidate;
            return true;
        }
    }
    return false;
}

static struct event parse_event(struct planner *planner, const struct metric *from, const char *name)
{
    bool by_user = !from->from_table && !from->builtin;
    struct event_context context = {.machine = planner->machine, .core_pmu = from->pmu, .skips_suggestions = !by_user};
    const struct event *listed = from->from_table || from->pmu ? NULL : listed_event(planner, name);
    event_list events = {0};

    if (listed)
        return listed->copy_of ? planner->plan->events.items[listed->copy_of - 1] : *listed;
    events_parse(&context, name, &events);
    if (events.count != 1)
        return (struct event){.name = name, .status = STATUS_INVALID, .reason = "a formula's name must be one event"};

    struct event event = events.items[0];
    /* The user did not write this name, so the event is unsupported and not invalid, and the column is dropped. */
    if (event.status == STATUS_INVALID && !by_user) {
        event.status = STATUS_UNSUPPORTED;
        event.reason += event.mistake.at ? strcspn(event.reason, ":") + 2 : 0;
    }
    if (from->pmu && !strchr(name, '/') && event.encodings.count == 1 && event.encodings.items[0].core)
        event.name = arena_printf(planner->machine->arena, "%s/%.*s/%s", from->pmu, (int)strcspn(name, ":"), name,
                                  strchr(name, ':') ? strchr(name, ':') + 1 : "");
    return event;
}

/* A name= term may put another event in the place of a generic one, on purpose or not. */
static void remark_on_substitute(struct planner *planner, const char *name)
{
    struct event *listed = listed_event(planner, name);

    if (listed && listed->written)
        listed->remark = arena_printf(planner->machine->arena, "built-in metrics take %s for %s, as it has that name",
                                      listed->written, name);
}

/* Returns the event's index in `planner->named`, where it is added if need be. */
static size_t find_event(struct planner *planner, const struct metric *from, const char *name)
{
    if (from->builtin && !from->pmu)
        remark_on_substitute(planner, name);
    each (named, planner->named)
        if (same(named->name, name) && same(named->pmu, from->pmu))
            return (size_t)(named - planner->named.items);

    struct event event = parse_event(planner, from, name);
    each (named, planner->named)
        if (event.status == STATUS_COUNTED && events_equal(&named->event, &event))
            return (size_t)(named - planner->named.items);
    *PUSH(planner->scratch, &planner->named) = (struct named_event){name, from->pmu, event};
    return planner->named.count - 1;
}

static int set_constant(struct expr *leaf, double number)
{
    *leaf = (struct expr){.kind = EXPR_NUMBER, .number = number};
    return 0;
}

/* A refusal is no error, since the formula may not take that branch. */
static int set_refused(struct expr *leaf, const char *reason)
{
    *leaf = (struct expr){.kind = EXPR_REFUSED, .name = reason};
    return 0;
}

static int bind_leaf(struct binder *binder, const struct metric *from, struct expr *leaf, struct error *error)
{
    struct planner *planner = (struct planner *)binder;
    double value;

    if (leaf->kind == EXPR_CPU_MATCHES)
        return set_constant(leaf, machine_cpu_matches(planner->machine, leaf->name));
    if (leaf->kind == EXPR_LITERAL && machine_literal(planner->machine, from->pmu, leaf->name, &value, error) == 0)
        return set_constant(leaf, value);
    if (leaf->kind == EXPR_LITERAL)
        return literal_exists(leaf->name) ? set_refused(leaf, arena_strdup(binder->arena, error->message)) : -1;
    /* An event of the profile hides a resource of the same name. */
    if (leaf->kind == EXPR_NAME && resource_find(leaf->name) < RESOURCE_COUNT && !listed_event(planner, leaf->name)) {
        *leaf = (struct expr){.kind = EXPR_RESOURCE, .event = resource_find(leaf->name)};
        return 0;
    }

    leaf->event = find_event(planner, from, leaf->name);
    const struct event *event = &planner->named.items[leaf->event].event;
    if (leaf->kind == EXPR_HAS_EVENT)
        return set_constant(leaf, event->status == STATUS_COUNTED);
    if (leaf->kind == EXPR_SOURCE_COUNT && event->status != STATUS_COUNTED)
        return set_refused(leaf, arena_printf(binder->arena, "%s: %s", event->name, event->reason));
    if (leaf->kind == EXPR_SOURCE_COUNT)
        return set_constant(leaf, (double)event->encodings.count);
    /* EVENT:R is a constant from the tables. Without one there, it is refused like any other event. */
    if (event->modifiers & MODIFIER_LATENCY && event->retirement_latency > 0)
        return set_constant(leaf, event->retirement_latency);
    leaf->kind = EXPR_EVENT;
    return 0;
}

static bool may_group(struct machine *machine, const char *constraint)
{
    double smt_on = 0;

    if (same(constraint, "NO_GROUP_EVENTS_NMI") || same(constraint, "NO_NMI_WATCHDOG"))
        return !machine_has_watchdog(machine);
    if (same(constraint, "NO_GROUP_EVENTS_SMT"))
        machine_literal(machine, NULL, "smt_on", &smt_on, &(struct error){0});
    return !same(constraint, "NO_GROUP_EVENTS") && smt_on == 0;
}

static void refuse(struct plan_metric *planned, enum status status, const char *reason)
{
    planned->status = status;
    planned->reason = reason;
}

static void plan_metric(struct planner *planner, const struct metric *metric, struct plan_metric *planned)
{
    SCOPED_ARENA(scratch);
    struct arena *arena = planner->machine->arena;
    const struct event *refused = NULL;
    struct bound bound;
    struct error error;

    *planned = (struct plan_metric){.name = metric->name, .pmu = metric->pmu, .from_table = metric->from_table};
    planned->scale = metric_scale(metric, &planned->unit);
    if (metric_bind(&planner->binder, metric, metric->formula, &bound, &error) < 0) {
        refuse(planned, STATUS_INVALID, arena_strdup(arena, error.message));
        return;
    }

    const struct event **needed = NEW(&scratch, const struct event *, bound.events.count);
    size_t *positions = NEW(&scratch, size_t, bound.events.count);
    for (size_t i = 0; i < bound.events.count; i++) {
        needed[i] = &planner->named.items[bound.events.items[i]].event;
        if (needed[i]->status > (refused ? refused->status : STATUS_COUNTED))
            refused = needed[i];
    }
    if (refused && refused->lacks_pmu) {
        refuse(planned, refused->status, refused->reason); /* in the same words, so that a report says it once */
        planned->lacks_pmu = true;
    } else if (refused) {
        refuse(planned, refused->status, arena_printf(arena, "%s: %s", refused->name, refused->reason));
    } else if (bound.refusal) {
        refuse(planned, STATUS_UNSUPPORTED, bound.refusal);
    } else {
        planned->split = !grouping_add_events(planner->machine, planner->plan, needed, bound.events.count,
                                              may_group(planner->machine, metric->constraint), positions);
        planned->program = program_write(arena, &bound, positions);
    }
}

/* A threshold only marks a value, so it gets no counters of its own: it applies if its events are there anyway. */
static const char *plan_threshold(struct planner *planner, const struct metric *metric)
{
    struct bound bound;

    if (metric_bind(&planner->binder, metric, metric->threshold, &bound, &(struct error){0}) < 0 || bound.refusal)
        return NULL;

    size_t *positions = NEW(planner->machine->arena, size_t, bound.events.count);
    for (size_t i = 0; i < bound.events.count; i++) {
        ptrdiff_t found = plan_find_event(planner->plan, &planner->named.items[bound.events.items[i]].event);

        if (found < 0)
            return NULL;
        positions[i] = (size_t)found;
    }
    return program_write(planner->machine->arena, &bound, positions);
}

static void choose(struct planner *planner, const struct metric *metric)
{
    each (chosen, planner->chosen)
        if (same(chosen->name, metric->name) && same(chosen->pmu, metric->pmu))
            return;
    *PUSH(planner->machine->arena, &planner->chosen) = *metric;
}

/* Chooses a metric, or a group's metrics. Returns NULL, or a message if `name` is neither. */
static const char *choose_by_name(struct planner *planner, const char *name)
{
    struct arena *arena = planner->machine->arena;
    metric_list found = metrics_named(planner, name, false, false);
    strings known = {0};

    if (!found.count)
        found = metrics_named(planner, name, false, true);
    metric_list all = found.count ? (metric_list){0} : metrics_available(planner->machine);
    each (own, planner->own)
        if (all.count)
            *PUSH(arena, &all) = *own;
    each (metric, all) {
        strings groups = split(arena, metric->groups, ";");
        bool is_wanted = same(name, "all");

        *PUSH(arena, &known) = metric->name;
        each (group, groups) {
            is_wanted |= strcasecmp(*group, name) == 0;
            *PUSH(arena, &known) = *group;
        }
        if (is_wanted)
            *PUSH(arena, &found) = *metric;
    }
    each (metric, found)
        choose(planner, metric);
    if (found.count)
        return NULL;

    const char *hint = did_you_mean(arena, name, known);
    if (event_table_problem(planner->machine))
        hint = arena_printf(arena, "%s%s it is a vendor's, %s", hint, *hint ? " If" : "; if",
                            event_table_problem(planner->machine));
    return arena_printf(arena, "there is no metric or group \"%s\"%s", name, hint);
}

void plan_add_metrics(struct machine *machine, const struct profile *profile, size_t max_events, struct plan *plan)
{
    struct arena *arena = machine->arena;
    SCOPED_ARENA(scratch);
    struct planner planner = {
        {arena, find_metric, bind_leaf}, machine, profile, plan, .listed = plan->events.count, .scratch = &scratch};
    LIST(struct plan_metric) unknown = {0};

    each (item, profile->metrics)
        if (item->definition)
            *PUSH(arena, &planner.own) = metric_from_json(item->definition);
    each (item, profile->metrics) {
        const char *problem = choose_by_name(&planner, item->name);

        if (problem)
            *PUSH(arena, &unknown) = (struct plan_metric){
                .name = item->name, .unit = "", .status = STATUS_INVALID, .reason = problem, .scale = 1};
    }
    for (size_t i = 0; i < planner.chosen.count && plan->events.count <= max_events; i++)
        plan_metric(&planner, &planner.chosen.items[i], PUSH(arena, &plan->metrics));
    for (size_t i = 0; i < MIN(plan->metrics.count, planner.chosen.count); i++)
        if (plan->metrics.items[i].program && planner.chosen.items[i].threshold)
            plan->metrics.items[i].threshold = plan_threshold(&planner, &planner.chosen.items[i]);
    each (metric, unknown)
        *PUSH(arena, &plan->metrics) = *metric;
}
