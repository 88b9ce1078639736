#include "model/incident.h"

#include "base/clock.h"

const struct incident *incidents_find(incident_list incidents, enum cause cause)
{
    each (incident, incidents)
        if (incident->cause == cause)
            return incident;
    return NULL;
}

double incident_share(const struct incident *incident)
{
    return MIN((double)incident->time_ns / (double)MAX(incident->duration_ns, 1), 1);
}

int incidents_oldest_first(const void *a, const void *b)
{
    return ORDER(((const struct incident *)a)->started, ((const struct incident *)b)->started);
}

int incidents_worst_first(const void *left, const void *right)
{
    const struct incident *a = left, *b = right;

    return ORDER(cause_is_stall(a->cause), cause_is_stall(b->cause)) ?: ORDER(incident_share(b), incident_share(a));
}

void incidents_end(struct incidents *incidents)
{
    each (incident, incidents->all)
        incident->goes_on = false;
    incidents->knows_now = false;
    incidents->now = (incident_list){0};
}

static void intern_list(struct interner *interner, incident_list *list)
{
    list->items = arena_copy(interner->arena, list->items, list->count, sizeof *list->items);
    each (incident, *list) {
        incident->message = intern(interner, incident->message);
        incident->container = intern(interner, incident->container);
    }
}

void incidents_intern(struct interner *interner, struct incidents *incidents)
{
    incidents->reason = intern(interner, incidents->reason);
    intern_list(interner, &incidents->all);
    intern_list(interner, &incidents->now);
}

static void put_list(struct json_writer *writer, const char *key, incident_list list)
{
    SCOPED_ARENA(scratch);

    put_array(writer, key);
    each (incident, list) {
        put_object(writer, NULL);
        put_string(writer, "cause", cause_name(incident->cause));
        put_string(writer, "started", time_format(&scratch, incident->started));
        put_string(writer, "ended", incident->goes_on ? NULL : time_format(&scratch, incident->ended));
        put_u64(writer, "duration_ns", incident->duration_ns);
        put_u64(writer, "time_ns", incident->time_ns);
        put_string(writer, "message", incident->message);
        remedy_put(writer, &incident->remedy);
        if (incident->container)
            put_string(writer, "container", incident->container);
        if (incident->others)
            put_u64(writer, "others", incident->others);
        end_object(writer);
    }
    end_array(writer);
}

void incidents_put(struct json_writer *writer, const struct incidents *incidents)
{
    if (incidents->knows_now)
        put_list(writer, "now", incidents->now);
    if (incidents->are_known) {
        put_list(writer, "incidents", incidents->all);
    } else if (incidents->reason) {
        put_null(writer, "incidents");
        put_string(writer, "incidents_reason", incidents->reason);
    }
}

/* Passes over an incident whose cause only a later version knows. */
static incident_list get_list(struct arena *arena, const struct json *array)
{
    incident_list list = {0};

    json_each (item, array) {
        struct incident incident = {cause_find(json_get_string(item, "cause")),
                                    .duration_ns = json_get_u64(item, "duration_ns"),
                                    .time_ns = json_get_u64(item, "time_ns"),
                                    .message = json_get_string(item, "message") ?: "",
                                    .remedy = remedy_get(item),
                                    .container = json_get_string(item, "container"),
                                    .others = json_get_u64(item, "others")};

        if (incident.cause == CAUSE_COUNT || !time_parse(json_get_string(item, "started"), &incident.started))
            continue;
        incident.goes_on = !time_parse(json_get_string(item, "ended"), &incident.ended);
        if (incident.goes_on)
            incident.ended = incident.started + incident.duration_ns;
        *PUSH(arena, &list) = incident;
    }
    return list;
}

struct incidents incidents_get(struct arena *arena, const struct json *report)
{
    const struct json *all = json_get(report, "incidents"), *now = json_get(report, "now");

    return (struct incidents){json_is(all, JSON_ARRAY), json_get_string(report, "incidents_reason"),
                              get_list(arena, all), json_is(now, JSON_ARRAY), get_list(arena, now)};
}
