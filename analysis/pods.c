#include "analysis/pods.h"

#include "base/clock.h"
#include "model/ending.h"

#define RECENT (10 * MINUTE)

static int compare_parts(const char *a, const char *b)
{
    return strcmp(a ?: "", b ?: "");
}

static int compare_workloads(const struct container *a, const struct container *b)
{
    return compare_parts(a->pod.namespace, b->pod.namespace)
               ?: compare_parts(a->pod.workload ?: a->pod.name, b->pod.workload ?: b->pod.name);
}

/* A StatefulSet's pods take the names of those that they replace. */
static int compare_pods(const struct container *a, const struct container *b)
{
    return compare_workloads(a, b) ?: compare_parts(a->pod.name, b->pod.name) ?: compare_parts(a->pod.uid, b->pod.uid);
}

static int by_pod_and_start(const void *left, const void *right)
{
    const struct report *a = left, *b = right;

    return compare_pods(&a->container, &b->container) ?: compare_starts(a, b);
}

pod_list pods_of(struct arena *arena, report_list runs)
{
    pod_list pods = {0};

    SORT(runs, by_pod_and_start);
    each (run, runs) {
        if (run == runs.items || compare_pods(&run->container, &run[-1].container))
            *PUSH(arena, &pods) = (struct pod){&run->container, {run, 0}, .started = run->started};

        struct pod *pod = &pods.items[pods.count - 1];
        pod->runs.count++;
        pod->ended = MAX(pod->ended, run->ended);
        pod->is_running |= run->outcome == OUTCOME_RUNNING;
    }
    return pods;
}

report_list pod_latest_runs(struct arena *arena, const struct pod *pod)
{
    report_list latest = {0};

    each (run, pod->runs) {
        struct report *known = NULL;

        each (earlier, latest)
            known = same(earlier->container.name, run->container.name) ? earlier : known;
        *(known ?: PUSH(arena, &latest)) = *run;
    }
    return latest;
}

bool pod_has_failed(const struct pod *pod)
{
    SCOPED_ARENA(scratch);
    const report_list latest = pod_latest_runs(&scratch, pod);

    each (run, latest)
        if (run->outcome != OUTCOME_RUNNING && (report_has_failed(run) || resource_value(run, RESOURCE_OOM_KILLS)))
            return true;
    return false;
}

pod_list pods_present(struct arena *arena, pod_list pods)
{
    pod_list present = {0};

    for (size_t first = 0, end; first < pods.count; first = end) {
        const struct container *workload = pods.items[first].identity;
        bool is_job = starts_with(workload->pod.workload ?: "", "job/"), is_any_running = false;
        uint64_t last_end = 0;

        for (end = first; end < pods.count && !compare_workloads(pods.items[end].identity, workload); end++) {
            is_any_running |= pods.items[end].is_running;
            last_end = MAX(last_end, pods.items[end].ended);
        }
        for (const struct pod *pod = &pods.items[first]; pod < &pods.items[end]; pod++)
            if (pod->is_running || is_job ||
                (pod->ended + RECENT >= last_end && (!is_any_running || pod_has_failed(pod))))
                *PUSH(arena, &present) = *pod;
    }
    return present;
}
