/* A profile made concrete for one machine: attrs, groups, CPUs, formulas, and the refusals with their reasons. */
#pragma once

#include "pmu/event.h"

struct plan_metric {
    const char *name, *pmu, *unit;
    enum status status; /* STATUS_COUNTED unless it is refused */
    const char *reason;
    double scale;
    const char *program, *threshold; /* see metrics/program.h */
    bool from_table;
    bool lacks_pmu; /* it is refused only because the machine has no hardware counters */
    bool split;     /* its events do not fit in one group */
};

struct plan {
    const char *profile;
    event_list events; /* an event is there twice if two groups need it */
    LIST(struct plan_metric) metrics;
    int groups;
};

/* Fails with the first event or metric that is invalid, as opposed to one that this machine cannot count. */
int plan_find_mistake(const struct plan *plan, struct error *error);
/* Whether it takes fds of its own. */
bool event_is_opened(const struct event *event);
/* The same event on that CPU alone; refused if it does not count there. */
struct event event_on_cpu(struct arena *arena, const struct event *whole, int cpu);
/* For one cgroup. */
size_t plan_fds(const struct plan *plan);
/* Equal for plans that open the same counters, whichever CPUs are online. */
uint64_t plan_fingerprint(const struct plan *plan);
/* The same for one event, whatever group it is in. */
uint64_t event_fingerprint(const struct event *event);
/* False for a software event, unless its group has one that needs a counter. */
bool plan_may_wait(const struct plan *plan, const struct event *event);
/* The indexes of the events in an order in which they can be opened: leaders first. */
indexes plan_opening_order(struct arena *arena, const struct plan *plan);
