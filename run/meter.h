/*
 * The meter holds the sources of one run, calls their operations, and keeps the run's report up to date. Everything
 * that counts makes its sources here: the hook, the readers of a saved run, `stat`, `selftest` and the trial before
 * `run`.
 */
#pragma once

#include "source/registry.h"

/* All that the meter adds to a report lives in `arena`, once the meter has been detached. */
struct meter {
    struct arena *arena;
    source_list sources; /* the backend first */
    struct event_counts *counts;
    struct run_view *run;
    struct arena rows; /* of the report's tables, from the second update on */
    bool has_updated;
};

/* Which extra sources meter_attach adds to the backend. */
enum extras {
    EXTRAS_NONE,
    EXTRAS_WITH_BACKEND, /* all, if the backend attaches */
    EXTRAS_ANYWAY,       /* all, even if the backend is unavailable: the resources can still be read */
};

/* Returns a meter with a backend that is not attached yet. `cache` must outlive the meter. */
struct meter meter_new(struct arena *arena, struct source_cache *cache, const struct source_type *backend);
/* Calls the backend's `prepare`. */
enum attach_result meter_prepare(struct meter *meter, const struct source_target *target, struct error *error);
/*
 * Attaches the sources, and returns the backend's result. If the backend came as far as opening events, the report gets
 * its events, resources and metrics even after a failure, so that it can say what was refused.
 */
enum attach_result meter_attach(struct meter *meter, const struct source_target *target, enum extras extras,
                                struct report *report, struct error *error);
/* Adds the numbers that the extra sources declare, as unmeasured, although those are not attached. */
void meter_describe_extras(struct arena *arena, struct report *report);
/* Why nothing can be measured; NULL if any event opened, or a metric needs only resources. */
const char *meter_refusal(const struct meter *meter, const struct report *report);

/* Writes members of a run's "state". Sources that stay in a keeper are left out. */
void meter_save(const struct meter *meter, struct json_writer *writer);
/* Rebuilds a new meter's sources from that state, which must outlive it. Returns false if the state is damaged. */
bool meter_restore(struct meter *meter, const struct cgroup *cgroup, const struct json *state);

static inline const struct source_type *meter_backend(const struct meter *meter)
{
    return meter->sources.items->type;
}

/* Each calls the operation of its name on all sources. See struct source_type. */
void meter_watch(struct meter *meter);
void meter_drain(struct meter *meter);
bool meter_is_empty(struct meter *meter);
bool meter_await_exit(struct meter *meter, struct report *report, uint64_t deadline, int interrupter);
void meter_detach(struct meter *meter);
/* For a process that is about to exit: detaches only the sources whose BPF entries would outlast it. */
void meter_leave_maps(struct meter *meter);
/* Drains only the sources whose time has come. */
void meter_drain_due(struct meter *meter);
/* When meter_drain is due, on CLOCK_MONOTONIC; UINT64_MAX if only a readable fd makes it due. */
uint64_t meter_drain_due_ns(const struct meter *meter);

/* Whether a source wants the sources read now. */
bool meter_wants_reading(const struct meter *meter);
/* Until when the container is known to have done nothing since the last update, on CLOCK_MONOTONIC; or 0. */
uint64_t meter_idle_until_ns(const struct meter *meter);

/* Reads the sources, and stops at the first that fails. */
enum read_result meter_read(struct meter *meter);
/* Puts the latest reading into the report. Its memory does not grow with repeated calls. Times are CLOCK_MONOTONIC. */
void meter_update(struct meter *meter, struct report *report, uint64_t started_ns, uint64_t duration_ns);
/* Whether a count was scaled for multiplexing. The result then depends on when it was read, and so must be saved. */
bool meter_has_estimates(const struct meter *meter);

/* Sets the report's host name and kernel. Only for the process that starts a run: a reader may see other ones. */
void report_describe_host(struct arena *arena, struct report *report);
/* Sets the CPU's name, unless the report has it. Slow in a VM, so it is kept out of the container's start. */
void report_describe_cpu(struct arena *arena, struct report *report);
