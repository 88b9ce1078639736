#include "analysis/incident_sum.h"

#include "base/clock.h"

/* A sum keeps this many of the latest incidents, and this many of the worst. */
enum { KEPT_OF_EACH = 6, MOST_KEPT = 2 * KEPT_OF_EACH };

static uint64_t weight_ns(const struct incident *incident)
{
    return cause_is_stall(incident->cause) ? incident->time_ns : MINUTE;
}

/* Whether the incident is among the latest or the worst. Of two equal ones, the earlier in the list ranks higher. */
static bool is_kept(incident_list list, const struct incident *incident)
{
    size_t later = 0, worse = 0;

    each (other, list) {
        later += (ORDER(other->ended, incident->ended) ?: ORDER(incident, other)) > 0;
        worse += (ORDER(weight_ns(other), weight_ns(incident)) ?: ORDER(incident, other)) > 0;
    }
    return later < KEPT_OF_EACH || worse < KEPT_OF_EACH;
}

static void intern_incident(struct interner *interner, struct incident *incident, const struct report *run)
{
    SCOPED_ARENA(scratch);
    const char *pod = container_pod_title(&run->container);

    incident->message = intern(interner, incident->message);
    incident->container = intern(
        interner, incident->container
                      ?: arena_printf(&scratch, "%s%s%s", pod ?: "", pod ? "/" : "", report_title(&scratch, run)));
}

static void add_past(struct interner *interner, incident_list *all, const struct incident *incident,
                     const struct report *run)
{
    bool keeps[MOST_KEPT + 1] = {0};
    size_t count = all->count + 1;

    all->items = all->items ?: NEW(interner->arena, struct incident, LENGTH(keeps));
    all->items[all->count++] = *incident;
    for (size_t i = 0; i < count; i++)
        keeps[i] = is_kept(*all, &all->items[i]);
    if (keeps[count - 1])
        intern_incident(interner, &all->items[count - 1], run);
    all->count = 0;
    for (size_t i = 0; i < count; i++)
        if (keeps[i])
            all->items[all->count++] = all->items[i];
}

static void add_present(struct interner *interner, incident_list *now, const struct incident *incident,
                        const struct report *run)
{
    const struct incident *known = incidents_find(*now, incident->cause);
    struct incident *kept = known ? &now->items[known - now->items] : PUSH(interner->arena, now);
    uint64_t others = incident->others + (known ? known->others + 1 : 0);

    if (!known || incident_share(incident) > incident_share(known)) {
        *kept = *incident;
        intern_incident(interner, kept, run);
    }
    kept->others = others;
}

void incidents_add(struct interner *interner, struct incidents *total, const struct report *run)
{
    total->are_known |= run->incidents.are_known;
    total->knows_now |= run->incidents.knows_now;
    each (incident, run->incidents.all)
        add_past(interner, &total->all, incident, run);
    each (incident, run->incidents.now)
        add_present(interner, &total->now, incident, run);
    if (run->incidents.all.count)
        SORT(total->all, incidents_oldest_first);
    if (run->incidents.now.count)
        SORT(total->now, incidents_worst_first);
}
