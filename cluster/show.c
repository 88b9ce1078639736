/* `kubectl oci-perf show`: a pod's latest runs, or for each container of a workload the sum over its pods. */
#include "cluster/runs.h"
#include "query/latest.h"
#include "query/windows.h"

enum { MOST_LISTED = 20 };

static bool is_window(const struct query *query)
{
    return query->times.since || query->times.until;
}

/* The runs that stand for a pod. A window takes in all that lie in it, and so every restart. */
static report_list runs_of_pod(struct arena *arena, const struct query *query, const struct pod *pod)
{
    return is_window(query) ? pod->runs : pod_latest_runs(arena, pod);
}

static pod_list pods_to_show(struct arena *arena, const struct query *query, report_list runs)
{
    const pod_list pods = pods_of(arena, runs);

    return is_window(query) ? pods : pods_present(arena, pods);
}

static int send_brief_runs(struct cli *cli, const struct query *query)
{
    report_list all = {0};

    if (runs_collect(cli, *query, is_window(query), &all) < 0)
        return -1;

    const pod_list pods = pods_to_show(cli->arena, query, all);
    each (pod, pods) {
        const report_list runs = runs_of_pod(cli->arena, query, pod);

        each (run, runs)
            report_send(cli, cli->arena, run);
    }
    return 0;
}

/* Finding no run is no failure of this node. */
static int send_whole_pod(struct cli *cli, const struct query *query)
{
    struct latest latest = {0};

    query_latest_matching(cli->arena, &cli->config, query, &latest, &cli->error);
    each (run, latest.runs) {
        struct report window;

        if (!is_window(query))
            report_send(cli, cli->arena, run);
        else if (query_window(cli->arena, &cli->config, run, query->times, &window, &cli->error) == 0)
            report_send(cli, cli->arena, &window);
    }
    return 0;
}

static int print_reports(struct cli *cli, const struct format *format, report_list reports)
{
    CLEANUP(stream_close) struct report_stream stream = cli_stream(cli, format, false);

    stream.options.of_cluster = true;
    each (report, reports)
        stream_add(&stream, cli->arena, report);
    return stream_finish(&stream);
}

/* `pod` is NULL if the options already tell the pod and its node. */
static int show_pod(struct cli *cli, const struct format *format, const struct pod *pod)
{
    report_list runs = {0};

    if (pod) {
        option_add(cli, "node", pod->runs.items->host.name);
        option_add(cli, "namespace", pod->identity->pod.namespace ?: "*");
        option_add(cli, pod->identity->pod.uid ? "pod-uid" : "pod", pod->identity->pod.uid ?: pod->identity->pod.name ?: "*");
    }
    option_add(cli, "whole", "");
    if (runs_ask(cli, &(struct asking){0}, &runs) < 0)
        return -1;
    return runs.count ? print_reports(cli, format, runs) : fail_without_runs(cli);
}

static const struct pod *latest_pod(pod_list pods)
{
    const struct pod *latest = pods.items;

    each (pod, pods)
        if ((ORDER(pod->is_running, latest->is_running) ?: ORDER(pod->started, latest->started)) > 0)
            latest = pod;
    return latest;
}

static bool is_same_workload(const struct container *a, const struct container *b)
{
    return same(a->pod.namespace, b->pod.namespace) && same(a->pod.workload, b->pod.workload);
}

static void add_once(struct arena *arena, strings *list, const char *text)
{
    if (text && !strings_contain(*list, text))
        *PUSH(arena, list) = text;
}

/* The sum of those runs that are of the same container of the same workload as `first`. */
static struct report sum_like(struct cli *cli, const struct format *format, report_list runs,
                              const struct container *first)
{
    struct arena *arena = cli->arena;
    struct groups groups = GROUPS(
        ((struct grouping){"workload", .with_setup = option(cli, "with-setup") || format->includes_setup}), arena);
    strings nodes = {0}, pods = {0}, revisions = {0}, images = {0};

    each (run, runs) {
        if (!is_same_workload(&run->container, first) || !same(run->container.name, first->name))
            continue;
        group_add(&groups, groups_find(&groups, run), run, NOT_ENCLOSED);
        add_once(arena, &nodes, run->host.name);
        add_once(arena, &pods, run->container.pod.name);
        add_once(arena, &revisions, run->container.pod.revision);
        add_once(arena, &images, run->container.image);
    }

    struct report sum = group_result(groups.all.items[0]);
    sum.container.name = arena_printf(arena, "%s/%s", sum.container.name, first->name ?: "");
    sum.container.image = images.count == 1 ? images.items[0] : NULL;
    sum.container.pod.revision = revisions.count == 1 ? revisions.items[0] : NULL;
    sum.is_window = runs.items->is_window;
    sum.notes = (strings){0};
    *PUSH(arena, &sum.notes) =
        arena_printf(arena, "this is the sum of %zu pod%s on %zu node%s%s%s; a peak is that of the highest pod",
                     pods.count, pods.count == 1 ? "" : "s", nodes.count, nodes.count == 1 ? "" : "s",
                     revisions.count > 1 ? ", of the revisions "
                     : revisions.count   ? ", of the revision "
                                         : "",
                     join(arena, revisions, ", "));
    if (why_incomplete(cli))
        sum_mark_incomplete(&sum, why_incomplete(cli));
    return sum;
}

static int held_back_first(const void *left, const void *right)
{
    const struct report *a = left, *b = right;

    return ORDER(b->incidents.now.count, a->incidents.now.count) ?: compare_starts(b, a);
}

static int show_sums(struct cli *cli, const struct query *query, const struct format *format, pod_list pods)
{
    struct arena *arena = cli->arena;
    report_list runs = {0}, sums = {0};
    struct hash_map summed = HASH_MAP(arena);

    each (pod, pods) {
        const report_list own = runs_of_pod(arena, query, pod);

        each (run, own)
            *PUSH(arena, &runs) = *run;
    }
    each (run, runs)
        if (query->pod || !query_literal(query->workload))
            run->container.pod.workload = query->pod ? NULL : cron_job_or_workload(arena, run->container.pod.workload);
    each (run, runs) {
        const struct container *container = &run->container;
        const char *key = arena_printf(arena, "%s/%s/%s", container->pod.namespace ?: "", container->pod.workload ?: "",
                                       container->name ?: "");
        void **slot = hash_map_slot(&summed, key, strlen(key));

        if (!*slot)
            *PUSH(arena, &sums) = sum_like(cli, format, runs, container);
        *slot = run;
    }
    if (print_reports(cli, format, sums) < 0)
        return -1;
    if (format->write != format_table)
        return 0;
    text_add(&cli->out, "\n");
    SORT(runs, held_back_first);
    if (cli_flush(cli) < 0 ||
        print_reports(cli, &run_list_format, (report_list){runs.items, MIN(runs.count, MOST_LISTED)}) < 0)
        return -1;
    if (runs.count > MOST_LISTED)
        text_printf(&cli->out, "and %zu more, which \"kubectl oci-perf ls\" lists\n", runs.count - MOST_LISTED);
    return 0;
}

/* Without a window, cronjob/NAME stands for its latest Job. */
static pod_list of_latest_job(struct arena *arena, pod_list pods)
{
    const struct container *latest = latest_pod(pods)->identity;
    pod_list kept = {0};

    each (pod, pods)
        if (is_same_workload(pod->identity, latest))
            *PUSH(arena, &kept) = *pod;
    return kept;
}

static bool has_restarts(struct arena *arena, const struct query *query, const struct pod *pod)
{
    return runs_of_pod(arena, query, pod).count > pod_latest_runs(arena, pod).count;
}

static int merge(struct cli *cli, const struct query *query, const struct format *format)
{
    int status = cluster_locate_pod(cli, query);
    report_list runs = {0};

    if (status)
        return status;
    if (query_literal(query->pod) && option(cli, "node") && !is_window(query))
        return show_pod(cli, format, NULL);
    if (runs_ask(cli, &(struct asking){0}, &runs) < 0)
        return -1;

    pod_list pods = pods_to_show(cli->arena, query, runs);
    if (!pods.count)
        return fail_without_runs(cli);
    if (query->pod && pods.count > 1)
        log_notice("%zu pods match; this is the latest, %s", pods.count, latest_pod(pods)->identity->pod.name);
    if (query->workload && ends_with(query->workload, "[0-9][0-9]") && !is_window(query))
        pods = of_latest_job(cli->arena, pods);
    if (query->pod)
        pods = (pod_list){&pods.items[latest_pod(pods) - pods.items], 1};
    if (pods.count == 1 && !has_restarts(cli->arena, query, pods.items) && (query->pod || !why_incomplete(cli)))
        return show_pod(cli, format, pods.items);
    return show_sums(cli, query, format, pods);
}

static int run(struct cli *cli)
{
    const struct format *format;
    struct query query;

    if (!cli->operands.count)
        return fail_usage(cli, "show what? Name a pod, or a workload such as job/NAME");
    if (cluster_query(cli, &query) < 0 || option_format(cli, "table", &format) < 0)
        return -1;
    if (!cluster_of(cli)->is_node)
        return status_with_nodes(cli, merge(cli, &query, format));
    return option(cli, "whole") ? send_whole_pod(cli, &query) : send_brief_runs(cli, &query);
}

const struct command cluster_show = {
    "show",
    .options =
        (const struct cli_option[]){
            OPTIONS_OF_PODS, OPTIONS_TIMES, {"pod", 0, "NAME", ""}, {"whole", 0, NULL, ""}, {0}},
    run};
