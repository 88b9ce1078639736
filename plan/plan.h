/* A plan: the events, groups and formulas with which one machine counts a profile, and what it cannot count. */
#pragma once

#include "pmu/event.h"

struct plan_metric {
    const char *name, *pmu, *unit; /* `pmu` is NULL unless the metric is for one PMU of a hybrid CPU */
    enum status status;            /* STATUS_COUNTED unless it is refused */
    const char *reason;
    double scale;
    const char *program, *threshold; /* see metrics/program.h; NULL if refused, or without a threshold */
    bool from_table;
    bool lacks_pmu; /* it is refused only because the machine has no hardware counters */
    bool split;     /* its hardware events are not in one group */
};

struct plan {
    const char *profile;
    event_list events; /* an event is there twice if two groups need it */
    LIST(struct plan_metric) metrics;
    int groups; /* how many there are */
};

/* Fails with the first invalid event or metric. What this machine merely cannot count is no error. */
int plan_check_valid(const struct plan *plan, struct error *error);
/* Whether the event needs fds of its own: it is not refused, not duration_time, and shares no other's counter. */
bool event_is_opened(const struct event *event);
/* A copy of `whole` that is restricted to `cpu`. The copy is refused if the event does not count there. */
struct event event_on_cpu(struct arena *arena, const struct event *whole, int cpu);
/* The number of perf fds that counting one cgroup takes. */
size_t plan_fds(const struct plan *plan);
/* A hash that is equal for plans that open the same counters, whichever CPUs are online. */
uint64_t plan_fingerprint(const struct plan *plan);
/* Like plan_fingerprint, for one event and regardless of its group. */
uint64_t event_fingerprint(const struct event *event);
/* Whether the event may be multiplexed, because it or another member of its group needs a hardware counter. */
bool plan_may_multiplex(const struct plan *plan, const struct event *event);
/* The indexes of all events, in an order in which they can be opened: Intel's `slots` leaders come first. */
indexes plan_opening_order(struct arena *arena, const struct plan *plan);
