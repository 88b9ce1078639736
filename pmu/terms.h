/* Applies the terms between slashes to one PMU. */
#pragma once

#include "pmu/event.h"

/* Marks the event as refused, pointing at an offset of its list if it is invalid. Returns false. */
bool event_refuse(struct machine *machine, struct event *event, enum status status, size_t at, const char *format, ...)
    PRINTF(5, 6);

/* For a generic event or a tracepoint, `pmu` is NULL and only the terms that every event takes are allowed. */
bool terms_apply(const struct event_context *context, struct pmu *pmu, term_list terms, struct event *event,
                 struct encoding *encoding);

/* Sets the type and config of a generic event on one core PMU. A hybrid's kernel is told which in the upper half. */
void generic_encode(struct pmu *core, uint32_t type, uint64_t config, struct encoding *encoding);
/* "r1a8" or "r0x1a8". */
bool parse_raw(const char *name, uint64_t *config);

struct pmu_alias {
    const char *terms, *unit;
    double scale;
    bool is_listed; /* in sysfs */
    double retirement_latency;
};

/* From events/, the imported tables or what is known of the core, without regard to case. */
bool pmu_alias(struct pmu *pmu, const char *name, struct pmu_alias *alias);
