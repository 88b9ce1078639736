/* Prestart: from a container's state to sources that count, or to a report that says why not. */
#pragma once

#include "engine/engine.h"
#include "run/run.h"

struct start {
    const struct config *config;
    struct identity identity;
    const char *id;                         /* in full; the identity's is bounded */
    const char *profile, *events, *metrics; /* the annotations, or NULL */
    const char *series;
    uint64_t hook_started_ns; /* CLOCK_BOOTTIME */

    struct run run;
    struct source_cache cache;
    int pidfd; /* of the first process */
};

/* Copies what it needs of the state into `arena`. `start` must stay where it is from here on. */
void start_init(struct arena *arena, const struct config *config, const struct oci_state *state,
                const char *default_profile, struct start *start);
/* Whether the container asks not to be counted, or is nothing but a pod's pause process. */
bool start_is_unwanted(const struct start *start);
/*
 * Gives ATTACH_OK, ATTACH_ALREADY_COUNTED or ATTACH_FAILED. After the first, the run is recorded and this process holds
 * its directory; it must then keep the run if run.keeper is set, and close it if not.
 */
enum attach_result start_counting(struct start *start, struct error *error);
int start_report_skipped(struct start *start, const char *reason, struct error *error);
