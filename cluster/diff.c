/* `kubectl oci-perf diff`: compares the pods of a workload's latest revision with those of the one before. */
#include "analysis/formula.h"
#include "analysis/rollout.h"
#include "cli/judge.h"
#include "cluster/runs.h"
#include "metrics/program.h"
#include "model/ending.h"
#include "query/query.h"

#include <inttypes.h>

#define LONGEST_TIME HOUR
enum { MOST_WAITS = 2, MOST_PODS = 1000 };

struct diffing {
    struct cli *cli;
    struct query query;
    const struct format *format;
    struct comparison_request request;
    struct rollout_request times;
    metric_list formulas;

    struct rollout rollout;
    struct hash_map wanted; /* each run's side, by the run's id */
    report_list windows[2];
    struct interner interner;
    strings warnings;
};

static int take_time(struct cli *cli, const char *name, uint64_t least_ns, uint64_t *time_ns)
{
    const char *text = option(cli, name);

    if (text && !same(text, "0") && !duration_parse(text, time_ns))
        *time_ns = UINT64_MAX;
    if (text && (*time_ns < least_ns || *time_ns > LONGEST_TIME))
        return fail_usage(cli, "--%s takes a time from %" PRIu64 "s to 1h, such as 90s; not \"%s\"", name,
                          least_ns / SECOND, text);
    return 0;
}

static int take_options(struct diffing *diffing)
{
    struct cli *cli = diffing->cli;
    const struct query *query = &diffing->query;

    diffing->times.sets_warm_up = option(cli, "warm-up");
    if (cluster_query(cli, &diffing->query) < 0 || option_format(cli, "table", &diffing->format) < 0 ||
        option_request(cli, &diffing->request) < 0 || check_rules_of_windows(cli, &diffing->request) < 0 ||
        option_formulas(cli, &diffing->formulas) < 0 || take_time(cli, "warm-up", 0, &diffing->times.warm_up_ns) < 0 ||
        take_time(cli, "window", SHORTEST_WINDOW, &diffing->times.window_ns) < 0)
        return -1;
    if (!query_literal(query->workload) || starts_with(query->workload, "job/") || !query_literal(query->namespace))
        return fail_usage(
            cli, "diff takes one deployment, statefulset or daemonset in one namespace, such as deployment/cart");
    return 0;
}

/* On a node. The first question gets all runs in brief, and the second the histories of some revisions. */

static bool send_if_of_revision(void *context, struct arena *arena, const struct report *run)
{
    struct cli *cli = context;

    return !strings_contain(option_all(cli, "revision"), run->container.pod.revision) || report_send(cli, arena, run);
}

static int send_runs(struct cli *cli, struct query query)
{
    report_list runs = {0};

    query.with_history = option(cli, "revision");
    if (query.with_history)
        return query_each(&cli->config, &query, send_if_of_revision, cli, &cli->error);
    if (runs_collect(cli, query, false, &runs) < 0)
        return -1;
    each (run, runs) {
        run->events.count = run->metrics.count = run->tables.count = 0;
        report_send(cli, cli->arena, run);
    }
    return 0;
}

/* The revisions. */

static const char *workload_name(const struct diffing *diffing)
{
    return strchr(diffing->query.workload, '/') + 1;
}

static int highest_revision_first(const void *a, const void *b)
{
    return ORDER(((const struct api_object *)b)->revision, ((const struct api_object *)a)->revision);
}

/* The latest first. Empty if the user may not list them. */
static strings revisions_by_api(const struct diffing *diffing)
{
    struct question *question = &cluster_of(diffing->cli)->question;
    strings names = {0};

    SORT(question->objects, highest_revision_first);
    each (object, question->objects)
        if (object->revision && same(object->owner, workload_name(diffing)))
            *PUSH(diffing->cli->arena, &names) = object->name;
    return names;
}

static int plan(struct diffing *diffing, pod_list pods)
{
    struct cli *cli = diffing->cli;
    strings revisions = revisions_by_api(diffing);

    /* The API server has forgotten those beyond the workload's revisionHistoryLimit. */
    const strings by_runs = revisions_by_runs(cli->arena, pods);
    if (!revisions.count && by_runs.count > 1)
        *PUSH(cli->arena, &diffing->warnings) =
            "the order of the revisions is taken from their runs, since you may not list them, or the workload is gone";
    each (revision, by_runs)
        if (!strings_contain(revisions, *revision))
            *PUSH(cli->arena, &revisions) = *revision;
    if (revisions.count < 2)
        return fail(
            &cli->error, "%s has no earlier revision to compare with%s", diffing->query.workload,
            by_runs.count
                ? ""
                : "; its runs do not name their revision, as those that began before an upgrade of oci-perf do not");

    /* A revision that never came up, or was replaced at once, is no baseline. */
    size_t earlier = 1;
    while (earlier < revisions.count && !revision_has_served(pods, revisions.items[earlier]))
        earlier++;
    earlier = earlier < revisions.count ? earlier : 1;
    if (earlier > 1)
        *PUSH(cli->arena, &diffing->warnings) =
            arena_printf(cli->arena, "A is not the revision just before B, since no pod of %s has run for long enough",
                         join(cli->arena, (strings){revisions.items + 1, earlier - 1}, " or "));
    diffing->rollout = rollout_plan(cli->arena, pods, revisions.items[earlier], revisions.items[0], diffing->times);
    for (size_t side = 0; side < 2; side++) {
        const struct rollout_side *planned = &diffing->rollout.sides[side];

        if (!planned->pods.count)
            return fail(
                &cli->error,
                "no pod of the %s revision, %s, has been counted%s; \"kubectl oci-perf ls --by revision\" lists "
                "those that have",
                side ? "latest" : "earlier", planned->revision, selection_shown(cli));
    }
    return 0;
}

/* The windows. */

static void take_window(void *context, struct arena *arena, const struct agent *from, const struct json *line)
{
    struct diffing *diffing = context;
    struct report run, window;

    if (!report_receive(arena, from, line, &run))
        return;

    const struct rollout_side *side = hash_map_get(&diffing->wanted, run.run_id, strlen(run.run_id));
    if (!side || !rollout_window(arena, &diffing->rollout, side, &run, &window))
        return;
    window = report_brief(arena, &window);
    *PUSH(diffing->cli->arena, &diffing->windows[side - diffing->rollout.sides]) =
        report_intern(&diffing->interner, &window);
}

static int ask_for_windows(struct diffing *diffing)
{
    struct arena *arena = diffing->cli->arena;
    struct asking asking = {.visit = take_window, diffing};
    uint64_t since = UINT64_MAX;

    for (struct rollout_side *side = diffing->rollout.sides; side < diffing->rollout.sides + 2; side++) {
        *PUSH(arena, &asking.options) = arena_printf(arena, "--revision=%s", side->revision);
        side->pods.count = MIN(side->pods.count, MOST_PODS);
        each (pod, side->pods) {
            since = MIN(since, pod->ended - SECOND);
            each (run, pod->runs)
                *hash_map_slot(&diffing->wanted, run->run_id, strlen(run->run_id)) = side;
            if (!strings_contain(asking.nodes, pod->runs.items->host.name))
                *PUSH(arena, &asking.nodes) = pod->runs.items->host.name;
        }
    }
    *PUSH(arena, &asking.options) = arena_printf(arena, "--since=%s", time_format(arena, since));
    return nodes_ask(diffing->cli, &asking);
}

static int by_container(const void *a, const void *b)
{
    return strcmp(((const struct report *)a)->container.name ?: "", ((const struct report *)b)->container.name ?: "");
}

/* One run for each pod whose containers all have a window. */
static report_list pod_windows(struct diffing *diffing, size_t index)
{
    struct arena *arena = diffing->cli->arena;
    const struct rollout_side *side = &diffing->rollout.sides[index];
    report_list pods = {0};

    each (pod, side->pods) {
        report_list own = {0};

        each (run, pod->runs)
            each (window, diffing->windows[index])
                if (same(window->run_id, run->run_id))
                    *PUSH(arena, &own) = *window;
        SORT(own, by_container);
        if (own.count == pod->runs.count)
            *PUSH(arena, &pods) = pod_window(arena, own);
    }
    if (pods.count && pods.count < side->pods.count)
        *PUSH(arena, &diffing->warnings) = arena_printf(
            arena, "%zu of the %zu pods of %s are left out, since too little of their runs is past the warm-up",
            side->pods.count - pods.count, side->pods.count, side->revision);
    return pods;
}

static size_t count_on_cpu(report_list pods, const char *cpu)
{
    size_t count = 0;

    each (pod, pods)
        count += same(pod->host.cpu, cpu);
    return count;
}

/* The same work takes other times on other CPUs. So only the model that has the most pods of both sides is compared. */
static void keep_one_cpu(struct diffing *diffing, report_list sides[2])
{
    const char *best = NULL;
    size_t most = 0, before = sides[0].count + sides[1].count;

    each (pod, sides[0]) {
        size_t count = MIN(count_on_cpu(sides[0], pod->host.cpu), count_on_cpu(sides[1], pod->host.cpu));

        best = count > most ? pod->host.cpu : best;
        most = MAX(most, count);
    }
    for (report_list *side = sides; most && side < sides + 2; side++) {
        size_t kept = 0;

        each (pod, *side)
            if (same(pod->host.cpu, best))
                side->items[kept++] = *pod;
        side->count = kept;
    }
    if (sides[0].count + sides[1].count < before)
        *PUSH(diffing->cli->arena, &diffing->warnings) = arena_printf(
            diffing->cli->arena, "the nodes' CPUs differ, so only the pods on %s are compared", best ?: "one model");
}

/* The verdict. */

/* A rule may name a metric of the profile that divides one count by another, and not by the time. */
static bool has_cost_of_work(const struct diffing *diffing, const struct report *pod)
{
    each (rule, diffing->request.rules) {
        const struct report_metric *metric = report_find_metric(pod, rule->name);

        if (metric && metric->program && !program_reads_duration(metric->program))
            return true;
    }
    return diffing->formulas.count;
}

static void warn_of_traffic(struct diffing *diffing, const report_list sides[2])
{
    struct arena *arena = diffing->cli->arena;
    size_t before = diffing->rollout.sides[0].pods.count, now = diffing->rollout.sides[1].pods.count;

    if (has_cost_of_work(diffing, sides[0].items))
        return;
    *PUSH(arena, &diffing->warnings) =
        "there is no formula for the cost per unit of work, so a change in traffic looks like a "
        "change in cost; count an event that comes with each request, and give -M 'cost=task-clock / EVENT'";
    if (before != now)
        *PUSH(arena, &diffing->warnings) =
            arena_printf(arena, "A had %zu pods and B has %zu, which alone changes the work of each", before, now);
}

/* A node that did not answer matters unless the API server shows that none of the workload's pods is on it. */
static bool may_lack_pods(const struct diffing *diffing)
{
    const struct cluster *cluster = cluster_of(diffing->cli);
    bool is_listed = false;

    each (object, cluster->question.objects) {
        if (!same(object->kind, "Pod") ||
            (!same(object->owner, workload_name(diffing)) && !same(object->owner, diffing->rollout.sides[0].revision) &&
             !same(object->owner, diffing->rollout.sides[1].revision)))
            continue;
        if (strings_contain(cluster->silent_nodes, object->node))
            return true;
        is_listed = true;
    }
    return cluster->silent_nodes.count && !is_listed;
}

static strings container_names(struct arena *arena, pod_list pods)
{
    strings names = {0};

    each (pod, pods)
        each (run, pod->runs)
            if (!strings_contain(names, run->container.name))
                *PUSH(arena, &names) = run->container.name;
    SORT(names, compare_strings);
    return names;
}

static const struct api_object *find_pod(const struct diffing *diffing, const struct pod *pod)
{
    each (object, cluster_of(diffing->cli)->question.objects)
        if (same(object->kind, "Pod") && same(object->uid, pod->identity->pod.uid))
            return object;
    return NULL;
}

/*
 * A container that cannot start has no run, and its pod then seems cheaper. Only the API server can tell it from a
 * container that the new revision has dropped. Returns NULL if no pod of B may lack one.
 */
static const char *why_pods_are_not_whole(struct diffing *diffing)
{
    struct arena *arena = diffing->cli->arena;
    const struct rollout_side *sides = diffing->rollout.sides;
    const strings before = container_names(arena, sides[0].pods), now = container_names(arena, sides[1].pods);

    each (pod, sides[1].pods) {
        const struct api_object *object = find_pod(diffing, pod);
        const strings own = container_names(arena, (pod_list){pod, 1});

        if (object && object->waiting)
            return arena_printf(arena, "a container of %s in B does not run (%s)", object->name, object->waiting);
        each (name, before)
            if (!object && !strings_contain(own, *name))
                return arena_printf(arena,
                                    "%s of B has not run the container %s. If it has been removed, choose another with "
                                    "-c, or ask as a user who may list the pods",
                                    pod->identity->pod.name, *name);
    }
    if (!strings_equal(before, now))
        *PUSH(arena, &diffing->warnings) = arena_printf(arena, "a pod of A has the containers %s, and one of B %s",
                                                        join(arena, before, ", "), join(arena, now, ", "));
    return NULL;
}

static int judge(struct diffing *diffing)
{
    struct cli *cli = diffing->cli;
    const struct report *failure = diffing->rollout.sides[1].failure;
    report_list sides[2] = {pod_windows(diffing, 0), pod_windows(diffing, 1)};
    const char *unfinished = may_lack_pods(diffing) ? why_incomplete(cli) : why_pods_are_not_whole(diffing);

    if (failure)
        unfinished = arena_printf(cli->arena, "%s of B %s", container_path(cli->arena, &failure->container),
                                  unfinished_shown(cli->arena, failure));
    for (size_t side = 0; side < 2; side++)
        if (!sides[side].count)
            return fail(&cli->error, "no pod of %s has run for %s after a warm-up of %s%s%s",
                        diffing->rollout.sides[side].revision, duration_format(cli->arena, SHORTEST_WINDOW),
                        duration_format(cli->arena, diffing->rollout.sides[side].warm_up_ns), unfinished ? "; " : "",
                        unfinished ?: "");
    keep_one_cpu(diffing, sides);
    if (reports_add_metrics(cli->arena, sides[0], diffing->formulas, &cli->error) < 0 ||
        reports_add_metrics(cli->arena, sides[1], diffing->formulas, &cli->error) < 0)
        return -1;
    warn_of_traffic(diffing, sides);
    if (unfinished && !diffing->request.rules.count)
        *PUSH(cli->arena, &diffing->warnings) = unfinished;

    struct comparison comparison =
        expectation_judge(cli, &(struct expectation){sides[0], .request = diffing->request}, sides[1], unfinished);
    each (warning, diffing->warnings)
        *PUSH(cli->arena, &comparison.warnings) = *warning;
    return comparison_deliver(cli, diffing->format, &comparison);
}

static int merge(struct diffing *diffing)
{
    struct cli *cli = diffing->cli;
    struct cluster *cluster = cluster_of(cli);
    int status = cluster_look_up(cli, starts_with(diffing->query.workload, "deployment/") ? "replicasets"
                                                                                          : "controllerrevisions");
    report_list runs = {0};

    if (status)
        return status;
    if (runs_ask(cli, &(struct asking){0}, &runs) < 0)
        return -1;
    if (!runs.count)
        return fail_without_runs(cli);
    if (plan(diffing, pods_of(cli->arena, runs)) < 0)
        return -1;

    const struct rollout *rollout = &diffing->rollout;
    if (rollout->too_young_by_ns && !rollout->sides[1].failure && cluster->question.waits < MOST_WAITS) {
        log_notice("waiting %" PRIu64 " s, until the pods of %s have run for long enough",
                   rollout->too_young_by_ns / SECOND + 1, rollout->sides[1].revision);
        return cluster_wait(cli, rollout->too_young_by_ns);
    }
    return cluster_look_up(cli, "pods") ?: ask_for_windows(diffing) ?: judge(diffing);
}

static int run(struct cli *cli)
{
    struct diffing diffing = {cli, .wanted = HASH_MAP(cli->arena), .interner.arena = cli->arena};

    if (take_options(&diffing) < 0)
        return -1;
    return cluster_of(cli)->is_node ? send_runs(cli, diffing.query) : merge(&diffing);
}

const struct command cluster_diff = {"diff",
                                     .options = (const struct cli_option[]){OPTIONS_OF_PODS,
                                                                            OPTIONS_RULES,
                                                                            OPTION_FORMULA,
                                                                            {"warm-up", 0, "TIME", ""},
                                                                            {"window", 0, "TIME", ""},
                                                                            {"revision", 0, "NAME", ""},
                                                                            {"since", 0, "TIME", ""},
                                                                            {0}},
                                     run, .is_gate = true};
