/* Prestart: from a container's state to counters that run, or to a report that says why not. */
#pragma once

#include "run/run.h"

struct start {
    const struct config *config;
    struct identity identity;
    const char *id; /* in full; the identity's is bounded */
    pid_t pid;
    const char *profile, *events, *metrics; /* the annotations, or NULL */
    const char *series;
    uint64_t hook_started_ns; /* CLOCK_BOOTTIME */

    struct run run;
    /* For the keeper. */
    struct counters counters;
    ranges online;
    int pidfd, cgroup_fd;
};

void start_init(struct arena *arena, const struct config *config, const struct oci_state *state,
                const char *default_profile, struct start *start);
/* Whether the container asks not to be counted, or is nothing but a pod's pause process. */
bool start_is_unwanted(const struct start *start);
/* On success run.keeper is this process, which must now keep the run, or 0 if there is nothing more to do. */
int start_counting(struct start *start, struct error *error);
int start_report_skipped(struct start *start, const char *reason, struct error *error);
