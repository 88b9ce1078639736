#include "analysis/rollout.h"

#include "analysis/interval.h"
#include "analysis/statistics.h"
#include "analysis/sum.h"
#include "analysis/window.h"
#include "model/copy.h"
#include "model/ending.h"

#define USUAL_WINDOW (5 * MINUTE)
#define LONGEST_WARM_UP (2 * MINUTE)
/* Unless they are given, the warm-up and the window are each worth waiting this long for. */
#define WORTH_WAITING (2 * SHORTEST_WINDOW)
/* Pods that ended this soon before a time count as running then. Some rollouts stop all old pods first. */
#define GAP MINUTE
/* A reading is a little later than its step's end. */
#define SLACK SECOND

struct revision {
    const char *name;
    bool is_running;
    uint64_t time; /* the start of its oldest running pod; or else the end of its last */
};

static int latest_first(const void *left, const void *right)
{
    const struct revision *a = left, *b = right;

    return ORDER(b->is_running, a->is_running) ?: ORDER(b->time, a->time);
}

strings revisions_by_runs(struct arena *arena, pod_list pods)
{
    LIST(struct revision) revisions = {0};
    strings names = {0};

    each (pod, pods) {
        struct revision *revision = NULL;

        if (!pod->identity->pod.revision)
            continue;
        each (known, revisions)
            revision = same(known->name, pod->identity->pod.revision) ? known : revision;
        revision = revision ?: PUSH(arena, &revisions);
        revision->name = pod->identity->pod.revision;
        if (pod->is_running)
            revision->time = revision->is_running ? MIN(revision->time, pod->started) : pod->started;
        else if (!revision->is_running)
            revision->time = MAX(revision->time, pod->ended);
        revision->is_running |= pod->is_running;
    }
    SORT(revisions, latest_first);
    each (revision, revisions)
        *PUSH(arena, &names) = revision->name;
    return names;
}

bool revision_has_served(pod_list pods, const char *revision)
{
    each (pod, pods)
        each (run, pod->runs)
            if (same(run->container.pod.revision, revision) && run->duration_ns >= 2 * SHORTEST_WINDOW)
                return true;
    return false;
}

static pod_list pods_of_revision(struct arena *arena, pod_list pods, const char *revision)
{
    pod_list chosen = {0};

    each (pod, pods)
        if (same(pod->identity->pod.revision, revision))
            *PUSH(arena, &chosen) = *pod;
    return chosen;
}

static uint64_t last_end(pod_list pods)
{
    uint64_t end = 0;

    each (pod, pods)
        end = MAX(end, pod->ended);
    return end;
}

/* When B began to take work over. After a rollback, B also has pods from before A. */
static uint64_t rollout_start(pod_list earlier, pod_list later)
{
    uint64_t last_start = 0, start = last_end(earlier);

    each (pod, earlier)
        last_start = MAX(last_start, pod->started);
    each (pod, later)
        if (pod->started > last_start)
            start = MIN(start, pod->started);
    return start;
}

/* A container that has ended has spent its last seconds on stopping. */
static uint64_t end_of_work(const struct report *run)
{
    return run->outcome == OUTCOME_RUNNING ? run->ended : excess(run->ended, 2 * SLACK);
}

/* The pod with only the runs that went on together at `time`, and so without init containers and earlier restarts. */
static struct pod pod_at(struct arena *arena, const struct pod *whole, uint64_t time)
{
    struct pod pod = {whole->identity, .ended = UINT64_MAX};

    each (run, whole->runs)
        if (run->started < time)
            pod.started = MAX(pod.started, run->started);
    each (run, whole->runs) {
        if (run->started < time && run->ended > pod.started && run->ended + GAP >= time &&
            run->outcome != OUTCOME_SKIPPED) {
            *PUSH(arena, &pod.runs) = *run;
            pod.ended = MIN(pod.ended, end_of_work(run));
            pod.is_running |= run->outcome == OUTCOME_RUNNING;
        }
    }
    return pod;
}

/* For how long the side's pods had run by its time, other than the youngest quarter. An autoscaler adds pods at any
 * time. */
static uint64_t usual_age(const struct rollout_side *side)
{
    SCOPED_ARENA(scratch);
    double *ages = NEW(&scratch, double, side->pods.count);

    each (pod, side->pods)
        ages[pod - side->pods.items] = (double)excess(MIN(pod->ended, side->until), pod->started);
    return side->pods.count ? count_round(values_sorted(&scratch, ages, side->pods.count)[side->pods.count / 4]) : 0;
}

static uint64_t whole_steps(uint64_t ns)
{
    return ns / SHORTEST_WINDOW * SHORTEST_WINDOW;
}

static uint64_t warm_up_at(uint64_t age_ns, struct rollout_request request)
{
    return request.sets_warm_up ? request.warm_up_ns
                                : MIN(MAX(whole_steps(age_ns / 2), SHORTEST_WINDOW), LONGEST_WARM_UP);
}

static struct rollout_side side_at(struct arena *arena, pod_list pods, const char *revision, uint64_t time,
                                   bool only_running)
{
    struct rollout_side side = {revision, .until = time};

    each (whole, pods) {
        const struct pod pod = pod_at(arena, whole, time);

        if (pod.runs.count && (pod.is_running || !only_running))
            *PUSH(arena, &side.pods) = pod;
    }
    return side;
}

/* A failure in the runs that are compared, or just before them, would make B seem cheaper than it is. */
static const struct report *find_failure(pod_list pods, uint64_t since)
{
    each (pod, pods)
        each (run, pod->runs)
            if (run->ended >= since && run->outcome != OUTCOME_RUNNING &&
                (report_has_failed(run) || resource_value(run, RESOURCE_OOM_KILLS)))
                return run;
    return NULL;
}

struct rollout rollout_plan(struct arena *arena, pod_list pods, const char *earlier, const char *later,
                            struct rollout_request request)
{
    const pod_list of_a = pods_of_revision(arena, pods, earlier), of_b = pods_of_revision(arena, pods, later);
    struct rollout rollout = {.window_ns = whole_steps(request.window_ns) ?: USUAL_WINDOW};
    struct rollout_side *a = &rollout.sides[0], *b = &rollout.sides[1];
    bool is_running = false;

    each (pod, of_b)
        is_running |= pod->is_running;
    *a = side_at(arena, of_a, earlier, rollout_start(of_a, of_b), false);
    *b = side_at(arena, of_b, later, last_end(of_b), is_running);
    b->failure = find_failure(of_b, excess(b->until, rollout.window_ns + LONGEST_WARM_UP));

    uint64_t wanted_ns =
        whole_steps((request.sets_warm_up ? request.warm_up_ns : WORTH_WAITING) + SHORTEST_WINDOW - 1) +
        (whole_steps(request.window_ns) ?: WORTH_WAITING);
    if (is_running)
        rollout.too_young_by_ns = excess(wanted_ns, usual_age(b));
    /* If A had only just started when the rollout began, its time beside B must do too. */
    if (usual_age(a) < warm_up_at(0, request) + SHORTEST_WINDOW)
        a->until = last_end(of_a);
    for (struct rollout_side *side = a; side <= b; side++) {
        uint64_t age_ns = usual_age(side);

        side->warm_up_ns = warm_up_at(age_ns, request);
        rollout.window_ns =
            MIN(rollout.window_ns, MAX(whole_steps(excess(whole_steps(age_ns), side->warm_up_ns)), SHORTEST_WINDOW));
    }
    return rollout;
}

/*
 * The time nearest to `time`, in the direction of `step`, at which the history has exact totals. That is a reading's
 * time, or any time in a step in which nothing happened. 0 if there is none.
 */
static uint64_t exact_time(const struct history *history, uint64_t time, int step)
{
    const reading_list readings = history->readings;

    for (size_t i = 0; i < readings.count; i++) {
        const struct history_reading *reading = &readings.items[step > 0 ? i : readings.count - 1 - i];
        uint64_t then = history_time(history, reading);

        if (step > 0 ? then + SLACK >= time : then <= time + SLACK)
            return i && readings_are_equal(reading, reading - step) ? time : then;
    }
    return 0;
}

bool rollout_window(struct arena *arena, const struct rollout *rollout, const struct rollout_side *side,
                    const struct report *whole, struct report *window)
{
    const struct report run = report_with_history(arena, whole);
    uint64_t warm = exact_time(&run.history, run.history.started + side->warm_up_ns, 1);
    uint64_t until = exact_time(
        &run.history,
        run.history.started + whole_steps(excess(MIN(side->until, end_of_work(&run)), run.history.started)), -1);
    uint64_t since = MAX(exact_time(&run.history, excess(until, rollout->window_ns), -1), warm);

    if (!warm || until < since + SHORTEST_WINDOW - 2 * SLACK ||
        report_window(arena, &run, since, until, window, &(struct error){0}) < 0)
        return false;
    window->exit = (struct exit_state){0};
    return true;
}

struct report pod_window(struct arena *arena, report_list windows)
{
    const struct report *first = windows.items;
    struct sum *sum = sum_new(arena);
    struct report pod = *first;

    sum_set_adds_peaks(sum);
    for (size_t i = 0; windows.count > 1 && i < windows.count; i++) {
        struct report window = report_copy(arena, &windows.items[i]);

        if (window.duration_ns != first->duration_ns)
            report_extrapolate(&window, first->duration_ns,
                               "the windows of the pod's containers were scaled to one length");
        window.started = first->started;
        sum_add(sum, &window);
    }
    if (windows.count > 1) {
        const struct report total = sum_result(sum, first->duration_ns);

        pod.container.name = pod.container.image = pod.container.image_id = pod.container.image_digest = NULL;
        pod.events = total.events;
        pod.events_by_name.count = 0;
        pod.resources = total.resources;
        pod.metrics = total.metrics;
        pod.limits = (struct limits){0};
    }
    pod.title = first->container.pod.revision;
    /* A window is whole even if the run's start or end is missing, unless its numbers say otherwise. */
    pod.outcome = MIN(pod.outcome, OUTCOME_RUNNING);
    pod.reason = NULL;
    return pod;
}
