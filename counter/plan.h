/* A profile made concrete for one machine: attrs, groups, CPUs, formulas, and the refusals with their reasons. */
#pragma once

#include "config/config.h"
#include "metrics/metric.h"
#include "pmu/event.h"

struct plan_metric {
    const char *name, *pmu, *unit;
    enum status status; /* STATUS_COUNTED unless it is refused */
    const char *reason;
    double scale;
    const char *program, *threshold; /* see metrics/program.h */
    bool from_table;
    bool split; /* its events do not fit in one group */
};

struct plan {
    const char *profile;
    event_list events; /* an event is there twice if two groups need it */
    LIST(struct plan_metric) metrics;
    int groups;
};

/* Fails only for a profile that is empty or has more than `max_events`; all else is refused item by item. */
int plan_build(struct machine *machine, const struct profile *profile, size_t max_events, struct plan *plan,
               struct error *error);

/* Fails with the first event or metric that is invalid, as opposed to one that this machine cannot count. */
int plan_find_mistake(const struct plan *plan, struct error *error);
/* For one cgroup. */
size_t plan_fds(const struct plan *plan);
/* Equal for plans that open the same counters, whichever CPUs are online. */
uint64_t plan_fingerprint(const struct plan *plan);
/* The indexes of the events in an order in which they can be opened: leaders first. */
indexes plan_opening_order(struct arena *arena, const struct plan *plan);
/* The built-in metrics, then those of the imported tables. */
metric_list metrics_available(struct machine *machine);
