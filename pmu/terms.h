/* Encodes the terms of an event, such as those between the slashes of "cpu/event=0x3c,umask=1/", for one PMU. */
#pragma once

#include "pmu/event.h"

/* Sets the event's status and reason, and returns false. `at` is the offset of an error in the event list. */
bool event_refuse(struct machine *machine, struct event *event, enum status status, size_t at, const char *format, ...)
    PRINTF(5, 6);

/*
 * Applies `terms` to `event` and `encoding`; or refuses the event, and returns false. `pmu` is NULL for a generic event
 * or a tracepoint, which takes only the terms that are common to all events.
 */
bool terms_apply(const struct event_context *context, struct pmu *pmu, term_list terms, struct event *event,
                 struct encoding *encoding);

/* Sets the type and config of a generic event on `core`. On a hybrid CPU, the config's upper half names the PMU. */
void generic_encode(struct pmu *core, uint32_t type, uint64_t config, struct encoding *encoding);
/* Parses a raw event, such as "r1a8" or "r0x1a8". Returns false for any other name. */
bool parse_raw(const char *name, uint64_t *config);

/* The definition of a named event of a PMU. */
struct pmu_alias {
    const char *terms, *unit; /* `unit` may be NULL */
    double scale;
    bool is_listed;            /* in sysfs */
    double retirement_latency; /* as in struct event */
};

/* Looks `name` up in sysfs, the vendor tables and the core's design, ignoring case. False if none has it. */
bool pmu_alias(struct pmu *pmu, const char *name, struct pmu_alias *alias);
