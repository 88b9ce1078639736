/* `kubectl oci-perf advise`: requests and limits for each container of a workload, from its runs on all nodes. */
#include "cli/advise.h"

#include "cluster/nodes.h"

static int send_evidence(struct advising *advising, const struct query *query)
{
    struct cli *cli = advising->cli;

    if (advising_add_matching(advising, *query) < 0)
        return -1;
    each (container, advising->containers) {
        struct json_writer writer = {.out = &cli->out};

        put_object(&writer, NULL);
        put_fields(&writer, advised_container_fields, *container);
        evidence_put(&writer, &(*container)->evidence);
        end_object(&writer);
        line_end(cli);
    }
    return 0;
}

/* The Jobs of a CronJob share their settings. */
static void title_by_cron_job(struct arena *arena, struct advised_container *container)
{
    const char *workload = cron_job_or_workload(arena, container->workload);

    if (workload == container->workload || !container->namespace)
        return;
    container->workload = workload;
    container->title =
        arena_printf(arena, "%s/%s/%s", container->namespace, container->workload, container->name ?: "");
}

struct merging {
    struct advising *advising;
    bool names_one_job, is_full;
};

static void take_line(void *context, struct arena *arena, const struct agent *from, const struct json *line)
{
    struct merging *merging = context;
    struct advised_container container = {.evidence = evidence_get(line)};

    (void)from;
    get_fields(arena, line, advised_container_fields, &container);
    if (!merging->names_one_job)
        title_by_cron_job(arena, &container);
    if (container.title && !merging->is_full)
        merging->is_full = !advising_add(merging->advising, &container);
}

static int run(struct cli *cli)
{
    CLEANUP(advising_free) struct advising advising = ADVISING(cli);
    struct query query;

    if (cluster_query(cli, &query) < 0 || advising_check_format(cli) < 0)
        return -1;
    if (cluster_of(cli)->is_node)
        return send_evidence(&advising, &query);

    struct merging merging = {&advising, .names_one_job = query_literal(query.workload)};
    if (nodes_ask(cli, &(struct asking){.visit = take_line, &merging}) < 0)
        return -1;
    if (!advising.containers.count)
        return fail_without_runs(cli);
    each (container, advising.containers)
        (*container)->evidence.lacks_runs = why_incomplete(cli);
    return status_with_nodes(cli, advising_print(&advising));
}

const struct command cluster_advise = {
    "advise", .options = (const struct cli_option[]){OPTIONS_OF_PODS, OPTIONS_TIMES, {0}}, run};
