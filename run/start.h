/* The work of the prestart hook: starts counting a container, or makes a report that says why it is not counted. */
#pragma once

#include "engine/engine.h"
#include "run/run.h"

#define LATE_BY_ADOPTION "counting began late: the container was already running"
#define LATE_BY_SLOW_HOOK "counting began late: the container was not kept waiting for a slow hook"

struct start {
    const struct config *config;
    struct identity identity;
    const char *id;                         /* in full; the id in `identity` may be truncated */
    const char *profile, *events, *metrics; /* the annotations, or NULL */
    const char *bundle;                     /* or NULL */
    struct spec_resources resources;        /* as in struct oci_state */
    bool is_running;                        /* its program began before this prestart */
    bool is_restored;                       /* from a checkpoint, so its program goes on with no exec */
    uint64_t hook_started_ns;               /* CLOCK_BOOTTIME */
    uint64_t deadline_ns;                   /* CLOCK_MONOTONIC: from then on the container no longer waits */

    struct run run;
    struct source_cache cache;
    int pidfd; /* of the first process */
};

/* Copies what it needs of `state`, and adds warnings to the report's notes. `*start` must not move afterwards. */
void start_init(struct arena *arena, const struct config *config, const struct oci_state *state,
                const char *default_profile, struct start *start);
/* Whether the container asks not to be counted, or is nothing but a pod's pause process. */
bool start_is_unwanted(const struct start *start);
/* Opens `pidfd`. Fails if the container's process has ended, or its pid has been reused. */
int start_find_process(struct start *start, struct error *error);
/*
 * Call after start_find_process. Returns ATTACH_OK, ATTACH_ALREADY_COUNTED or ATTACH_FAILED. After ATTACH_OK the run is
 * saved and this process holds its directory. Then call keeper_run if run.keeper is set, or else close the run.
 */
enum attach_result start_counting(struct start *start, struct error *error);
/* Sets the report's requests. Call it after the container has been released, and after meter_watch. */
void start_find_requests(struct start *start);
/* Finishes attaching a run without a keeper, after the container has been released. The caller has run_lock. */
void start_finish_attaching(struct start *start);
/* For a container that is not counted: ends any other run on its cgroup, whose counts would include its work. */
void start_end_neighbours(struct start *start);
/* Returns the report of a container that is not counted, with what is known so far. It points into `start`. */
struct report start_skipped_report(struct arena *arena, const struct start *start, const char *reason);
