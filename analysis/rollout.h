/* Chooses the pods and the windows by which two revisions of a workload are compared. docs/kubernetes.md has the rules.
 */
#pragma once

#include "analysis/pods.h"
#include "base/clock.h"

/* A history has steps of this length. */
#define SHORTEST_WINDOW (10 * SECOND)

/* 0 stands for the default. */
struct rollout_request {
    uint64_t warm_up_ns, window_ns;
    bool sets_warm_up; /* so that it can be 0 */
};

struct rollout_side {
    const char *revision;
    pod_list pods; /* each with only the runs that went on at the side's time, one for each container */
    uint64_t warm_up_ns;
    uint64_t until;               /* the windows end by this wall-clock time */
    const struct report *failure; /* in B, a run that has failed lately; or NULL */
};

struct rollout {
    struct rollout_side sides[2]; /* A, the earlier, and B */
    uint64_t window_ns;
    uint64_t too_young_by_ns; /* how much longer B's pods should run for a fair window; or 0 */
};

/* The revisions of the pods, the latest first, as far as their runs show that. */
strings revisions_by_runs(struct arena *arena, pod_list pods);
/* Whether some container of the revision has run for the shortest warm-up and the shortest window. */
bool revision_has_served(pod_list pods, const char *revision);
/* A side has no pods if its revision has no run. */
struct rollout rollout_plan(struct arena *arena, pod_list pods, const char *earlier, const char *later,
                            struct rollout_request request);
/* The window of one of the side's runs, which must have its history. Returns false if too little of the run is left. */
bool rollout_window(struct arena *arena, const struct rollout *rollout, const struct rollout_side *side,
                    const struct report *run, struct report *window);
/* Adds up the windows of one pod's containers, as one run that has its revision as its title. */
struct report pod_window(struct arena *arena, report_list windows);
