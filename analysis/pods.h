/* Groups the runs of Kubernetes containers by pod, and chooses the pods that stand for a workload. */
#pragma once

#include "model/report.h"

struct pod {
    const struct container *identity; /* of one of its containers */
    report_list runs;                 /* the earliest start first */
    uint64_t started, ended;          /* of its first run, and of its last; the latest reading while it runs */
    bool is_running;
};

typedef LIST(struct pod) pod_list;

/* In the order of namespace, workload and name. The result points into the runs, which it reorders. */
pod_list pods_of(struct arena *arena, report_list runs);
/* The latest run of each of the pod's containers. */
report_list pod_latest_runs(struct arena *arena, const struct pod *pod);
/* Whether a container's latest run has failed, or was killed for its memory. */
bool pod_has_failed(const struct pod *pod);
/*
 * The pods that make up each workload at present: those that run, those that have failed in the last ten minutes, and
 * all of a Job's. If none runs, it is those that ended within ten minutes of the last.
 */
pod_list pods_present(struct arena *arena, pod_list pods);
