/* Prestart: from a container's state to sources that count, or to a report that says why not. */
#pragma once

#include "engine/engine.h"
#include "run/run.h"

#define LATE_BY_SLOW_HOOK "counting began late: the container was not kept waiting for a slow hook"

struct start {
    const struct config *config;
    struct identity identity;
    const char *id;                         /* in full; the identity's is bounded */
    const char *profile, *events, *metrics; /* the annotations, or NULL */
    bool is_running;                        /* its program began before this prestart */
    bool is_restored;                       /* from a checkpoint, so its program goes on with no exec */
    uint64_t hook_started_ns;               /* CLOCK_BOOTTIME */
    uint64_t deadline_ns;                   /* CLOCK_MONOTONIC: from then on the container no longer waits */

    struct run run;
    struct source_cache cache;
    int pidfd; /* of the first process */
};

/* Copies what it needs of the state into `arena`, and puts any warnings in the report's notes. `start` must stay where
 * it is from here on. */
void start_init(struct arena *arena, const struct config *config, const struct oci_state *state,
                const char *default_profile, struct start *start);
/* Whether the container asks not to be counted, or is nothing but a pod's pause process. */
bool start_is_unwanted(const struct start *start);
/* Opens the pidfd, and makes sure that the pid is still the container's. */
int start_find_process(struct start *start, struct error *error);
/*
 * Needs the process found. Gives ATTACH_OK, ATTACH_ALREADY_COUNTED or ATTACH_FAILED. After the first, the run is
 * recorded and this process holds its directory; it must then keep the run if run.keeper is set, and close it if not.
 */
enum attach_result start_counting(struct start *start, struct error *error);
/* What is left to do for a run without a keeper, once the container no longer waits. The caller has run_lock. */
void start_complete_unkept(struct start *start);
/* For a container that is not to be counted: its work must not get into the counts of another on its cgroup. */
void start_spare_neighbours(struct start *start);
/* The report of a container that is not counted, as far as `start` has come. It points into `start`. */
struct report start_skipped_report(struct arena *arena, const struct start *start, const char *reason);
