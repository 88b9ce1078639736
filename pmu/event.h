/* A perf event as resolved for one machine: its encoding on each PMU, or the reason why it cannot be counted. */
#pragma once

#include "model/status.h"
#include "pmu/pmu.h"
#include "pmu/syntax.h"

/* The type and config of an event on one PMU, as in perf_event_attr. */
struct encoding {
    const char *pmu;
    struct pmu *core; /* NULL unless the event needs a counter of a core PMU */
    uint32_t type;
    uint64_t config[CONFIG_WORDS];
    ranges cpus;    /* the online CPUs to open it on */
    bool is_listed; /* sysfs has it by name */
};

struct event {
    const char *name;
    const char *written; /* its text in the event list, if a name= term has renamed it; else NULL */
    enum status status;  /* STATUS_COUNTED unless it is refused, for `reason` */
    const char *reason;
    const char *remark;  /* a note for the user on an event that is not counted quite as written; or NULL */
    bool lacks_pmu;      /* it is refused only because the machine has no hardware counters */
    struct word mistake; /* the whole event list, and the offset of the error if the event is invalid */
    unsigned modifiers;  /* MODIFIER_* bits */
    const char *filter;  /* of a tracepoint; or NULL */
    const char *unit;
    double scale;              /* multiplies the count to give a value in `unit` */
    double retirement_latency; /* the tables' mean, in cycles; 0 if they have none */
    ranges only_cpus;          /* the CPUs that cpu= terms name, online or not; empty for all */
    bool per_core;             /* perf's "percore", which matters only where CPUs are shown apart */
    bool is_duration;          /* duration_time, which needs no counter */
    LIST(struct encoding) encodings;
    size_t copy_of; /* 1 + the index of an earlier event of the plan whose counter it shares; else 0 */
    int group;      /* equal for the members of one pair of braces, else -1 */
};
typedef LIST(struct event) event_list;

/* The settings and state of events_parse. Start with `{.machine = machine}`. */
struct event_context {
    struct machine *machine;
    const char *core_pmu;   /* confines the CPU's events to one PMU of a hybrid; or NULL */
    bool skips_suggestions; /* spend no time on "did you mean" */
    int groups;             /* the number that the next group will get */
};
