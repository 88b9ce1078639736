/* Turns a plan and its sources into a report. The keeper, the readers of runs that have none, and `stat` all use it. */
#pragma once

#include "run/feed.h"

#define NO_READING_SAVED "no reading of it was saved"

/* All that it holds, and all that it adds to a report, lives in `arena`. */
struct meter {
    struct arena *arena;
    source_list sources;
    feed_list feeds; /* one for each event of the report */
};

/* Gives the report its events, resources and metrics, as the sources opened them. They have no value until
 * meter_update. */
void meter_describe(struct meter *meter, const struct plan *plan, struct report *report);
/* NULL if any event counts, or a metric needs only resources; else why the first does not. */
const char *meter_refusal(const struct meter *meter, const struct report *report);
size_t meter_tally_count(const struct meter *meter);

bool meter_needs_keeper(const struct meter *meter);
bool meter_covers_cgroup(const struct meter *meter);
/* Each of these four is the operation of that name, on all sources. */
void meter_watch(struct meter *meter);
void meter_drain(struct meter *meter);
bool meter_is_empty(struct meter *meter);
void meter_detach(struct meter *meter);
/* For a process that is about to exit: detaches only the sources that would outlast it. */
void meter_leave_maps(struct meter *meter);
/* By when meter_drain is to be called, on CLOCK_MONOTONIC; UINT64_MAX if only when a source's fd is readable. */
uint64_t meter_drain_due_ns(const struct meter *meter);
/* The operation `await_exit`, and the exit into the report. */
bool meter_await_exit(struct meter *meter, struct report *report, uint64_t deadline, int interrupter);

/* Reads every source, and stops at the first that fails. Sets `lost_reason` with READ_LOST, unless that is NULL. */
enum read_result meter_read(struct meter *meter, const char **lost_reason);
/* Drops what has been read so far. */
void meter_reset(struct meter *meter);
/* When the container last ran, as far as the sources have told; or 0. */
uint64_t meter_last_active_ns(const struct meter *meter);
/* Whether a value that has been read is an estimate, which a later reading would not make in the same way. */
bool meter_has_estimates(const struct meter *meter);
/* Puts what has been read into the report. Allocates only once for each number. The start is on CLOCK_MONOTONIC. */
void meter_update(const struct meter *meter, struct report *report, uint64_t started_ns, uint64_t duration_ns);

/* The host name and kernel. Only for the process that starts a run: a reader may see others. */
void meter_describe_host(struct arena *arena, struct report *report);
/* Names the CPU, unless the report does. That is slow in a VM, and the same for every process of one boot. */
void meter_describe_cpu(struct arena *arena, struct report *report);
