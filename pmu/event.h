/* An event, resolved for one machine. */
#pragma once

#include "model/status.h"
#include "pmu/pmu.h"
#include "pmu/syntax.h"

/* An event on one PMU. */
struct encoding {
    const char *pmu;
    struct pmu *core; /* NULL unless it takes one of the CPU's counters */
    uint32_t type;
    uint64_t config[CONFIG_WORDS];
    ranges cpus;
    bool is_listed; /* sysfs has it by name */
};

struct event {
    const char *name;
    const char *written; /* its text in the list, if a name= term has given it another name; else NULL */
    enum status status;  /* STATUS_COUNTED unless it is refused */
    const char *reason;
    const char *remark;  /* on one that counts, but not quite as it was written; or NULL */
    bool lacks_pmu;      /* it is refused only because the machine has no hardware counters */
    struct word mistake; /* the list, and where in it an invalid event went wrong */
    unsigned modifiers;
    const char *filter; /* of a tracepoint; or NULL */
    const char *unit;
    double scale;
    double retirement_latency; /* the tables' mean, in cycles; 0 if they have none */
    ranges only_cpus;          /* that cpu= terms name, online or not; none for all */
    bool per_core;             /* perf's "percore", which matters only where CPUs are shown apart */
    bool is_duration;          /* duration_time, which needs no counter */
    LIST(struct encoding) encodings;
    size_t copy_of; /* 1 + the index of an earlier event of the plan whose counter it shares; else 0 */
    int group;      /* equal for the members of one pair of braces, else -1 */
};
typedef LIST(struct event) event_list;

struct event_context {
    struct machine *machine;
    const char *core_pmu; /* confines the CPU's events to one PMU of a hybrid; or NULL */
    bool terse;           /* no time is spent on suggestions */
    int groups;           /* how many have been numbered */
};
