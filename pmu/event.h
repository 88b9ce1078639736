/* From what a user writes to what the kernel is given. */
#pragma once

#include "base/status.h"
#include "pmu/pmu.h"
#include "pmu/syntax.h"

#define NO_PMU_REASON "this machine exposes no hardware PMU, as is usual in a VM (software events still count)"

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
    struct word mistake; /* the list, and where in it an invalid event went wrong */
    unsigned modifiers;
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

/* Appends a list's events. What cannot be counted is appended too, with its status and reason. */
void events_parse(struct event_context *context, const char *list, event_list *events);

/* Whether two events count the same thing. */
bool events_equal(const struct event *a, const struct event *b);
/* Every name that stands for an event without a PMU before it. */
strings event_names(struct machine *machine);
