/* An event, resolved for one machine. */
#pragma once

#include "base/status.h"
#include "pmu/pmu.h"
#include "pmu/syntax.h"

/* An event on one PMU. */
struct encoding {
    const char *pmu;
    struct pmu *core; /* NULL unless it takes one of the CPU's counters */
    uint32_t type;
    uint64_t config[CONFIG_WORDS];
    ranges cpus;
};

struct event {
    const char *name;
    bool renamed;       /* by a name= term */
    enum status status; /* STATUS_COUNTED unless it is refused */
    const char *reason;
    bool lacks_pmu;      /* it is refused only because the machine has no hardware counters */
    struct word mistake; /* the list, and where in it an invalid event went wrong */
    unsigned modifiers;
    const char *filter; /* of a tracepoint; or NULL */
    const char *unit;
    double scale;
    bool is_duration; /* duration_time, which needs no counter */
    LIST(struct encoding) encodings;
    int group; /* equal for the members of one pair of braces, else -1 */
};
typedef LIST(struct event) event_list;

struct event_context {
    struct machine *machine;
    const char *core_pmu; /* confines the CPU's events to one PMU of a hybrid; or NULL */
    bool terse;           /* no time is spent on suggestions */
    int groups;           /* how many have been numbered */
};
