#include "cluster/cluster.h"

#include "query/criteria.h"

#include <inttypes.h>

void option_add(struct cli *cli, const char *name, const char *value)
{
    *PUSH(cli->arena, &cli->values) = (struct cli_value){name, value};
}

/* Each kind's name, and then the other names that kubectl takes for it. */
static const char *const kinds[] = {
    "pod po pods",
    "job jobs job.batch",
    "cronjob cj cronjobs cronjob.batch",
    "deployment deploy deployments deployment.apps",
    "statefulset sts statefulsets statefulset.apps",
    "daemonset ds daemonsets daemonset.apps",
};

static const char *kind_named(struct arena *arena, const char *name)
{
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        const strings names = split(arena, kinds[i], " ");

        if (strings_contain(names, name))
            return names.items[0];
    }
    return NULL;
}

const char *cron_job_or_workload(struct arena *arena, const char *workload)
{
    const char *dash = workload && starts_with(workload, "job/") ? strrchr(workload, '-') : NULL;

    if (!dash || strlen(dash + 1) != 8 || dash[1 + strspn(dash + 1, "0123456789")])
        return workload;
    return arena_printf(arena, "cron%.*s", (int)(dash - workload), workload);
}

int cluster_query(struct cli *cli, struct query *query)
{
    const char *what = join(cli->arena, cli->operands, "/"),
               *slash = strchr(what, '/'); /* "job nightly" is job/nightly */
    const char *name = slash ? slash + 1 : what;
    const char *kind = slash ? kind_named(cli->arena, arena_strndup(cli->arena, what, (size_t)(slash - what))) : "pod";

    if (option_query(cli, query) < 0)
        return -1;
    if (!cli->operands.count)
        return 0;
    if (strchr(name, '/') || !*name)
        return fail_usage(cli, "\"%s\" is not POD or KIND/NAME; give one, and its namespace with -n", what);
    if (!kind)
        return fail_usage(
            cli, "\"%.*s\" is not pod, job, cronjob, deployment, statefulset or daemonset; a namespace goes after -n",
            (int)(slash - what), what);
    if (same(kind, "pod"))
        query->pod = name;
    else if (same(kind, "cronjob")) /* it names each Job after the minute at which that was due */
        query->workload = arena_printf(cli->arena, "job/%s-[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]", name);
    else
        query->workload = arena_printf(cli->arena, "%s/%s", kind, name);
    return 0;
}

const char *selection_shown(struct cli *cli)
{
    static const char *const phrases[][2] = {
        {"name", "with a container named"}, {"image", "with the image"}, {"node", "on the node"}};
    struct text text = {.arena = cli->arena};

    for (size_t i = 0; i < LENGTH(phrases); i++)
        if (option(cli, phrases[i][0]))
            text_printf(&text, " %s %s", phrases[i][1], option(cli, phrases[i][0]));
    return text_string(&text);
}

int fail_without_runs(struct cli *cli)
{
    const char *namespace = option(cli, "namespace");

    return fail(
        &cli->error,
        "no run%s%s%s in %s%s matches; \"kubectl oci-perf ls -A\" lists the runs. A container has none if it has not "
        "started, has opted out, or is left out by the chart's count or namespaces",
        cli->operands.count ? " of " : "", join(cli->arena, cli->operands, "/"), selection_shown(cli),
        namespace ? "the namespace " : "any namespace", namespace ?: "");
}

static bool is_one_word(const char *text)
{
    return query_literal(text) && !strpbrk(text, " \t");
}

int cluster_look_up(struct cli *cli, const char *objects)
{
    const char *namespace = option(cli, "namespace");

    if (!is_one_word(namespace) || !is_one_word(objects) ||
        strings_contain(cluster_of(cli)->question.looked_up, objects))
        return 0;
    text_printf(&cli->out, "%s %s\n", namespace, objects);
    return STATUS_LOOK_UP;
}

int cluster_locate_pod(struct cli *cli, const struct query *query)
{
    if (!query->pod || option(cli, "node"))
        return 0;
    each (object, cluster_of(cli)->question.objects) {
        if (same(object->kind, "Pod") && same(object->name, query->pod) && object->uid) {
            option_add(cli, "pod-uid", object->uid);
            if (object->node)
                option_add(cli, "node", object->node);
        }
    }
    return cluster_look_up(cli, arena_printf(cli->arena, "pod/%s", query->pod));
}

int cluster_wait(struct cli *cli, uint64_t duration_ns)
{
    text_printf(&cli->out, "%" PRIu64 "\n", (duration_ns + SECOND - 1) / SECOND);
    return STATUS_WAIT;
}

const char *why_incomplete(struct cli *cli)
{
    const strings silent = cluster_of(cli)->silent_nodes;

    if (silent.count == 1)
        return arena_printf(cli->arena, "the node %s did not answer", silent.items[0]);
    return silent.count ? arena_printf(cli->arena, "%zu nodes did not answer", silent.count) : NULL;
}

int status_with_nodes(struct cli *cli, int status)
{
    return status ?: cluster_of(cli)->silent_nodes.count > 0;
}
