/* `kubectl oci-perf stat`: counts a running pod for some seconds, and with --stacks says which functions it ran. */
#include "cluster/runs.h"
#include "measure/stat_session.h"
#include "query/live.h"

#define USUAL_DURATION (10 * SECOND)
#define LONGEST_DURATION MINUTE
enum { MOST_CONTAINERS = 4, MOST_WAITS = 120 };

/* `stat POD -- sleep 5` means what it does in oci-perf, although no command is run. */
static int take_duration(struct cli *cli, uint64_t *duration_ns)
{
    const strings command = {cli->operands.items + cli->before_dashes, cli->operands.count - cli->before_dashes};

    if (!cluster_of(cli)->is_node && command.count) {
        if (command.count != 2 || !same(command.items[0], "sleep"))
            return fail_usage(cli, "stat runs no command in a cluster; give the time with --duration");
        option_add(cli, "duration", command.items[1]);
        cli->operands.count = cli->before_dashes;
    }

    const char *text = option(cli, "duration");
    *duration_ns = USUAL_DURATION;
    if (text &&
        ((!duration_parse(text, duration_ns) && !duration_parse(arena_printf(cli->arena, "%ss", text), duration_ns)) ||
         *duration_ns < SECOND || *duration_ns > LONGEST_DURATION))
        return fail_usage(cli, "--duration takes a time from 1s to 1m, not \"%s\"", text);
    return 0;
}

static int add_watches(struct cli *cli, const struct query *query, struct stat_session *session)
{
    report_list live = {0};

    if (live_reports(cli->arena, &cli->config, (struct live_options){0}, &live, &cli->error) < 0)
        return -1;
    each (run, live) {
        struct watch watch = {.pidfd = -1};

        if (run->outcome != OUTCOME_RUNNING || !query_matches(query, run))
            continue;
        if (subject_of_container(&cli->context, run->container.id, false, &watch.subject) < 0 ||
            plan_of_profile(cli, "default", &watch.plan) < 0)
            return -1;
        *PUSH(cli->arena, &session->watches) = watch;
    }
    if (session->watches.count > MOST_CONTAINERS)
        return fail(&cli->error, "the pod has over %d running containers; choose one with -c", MOST_CONTAINERS);
    return 0;
}

static int count_on_node(struct cli *cli, const struct query *query, uint64_t duration_ns)
{
    CLEANUP(stat_session_close) struct stat_session session = STAT_SESSION(&cli->context);

    if (!cluster_of(cli)->may_record)
        return fail(&cli->error, "stat needs a token of the ServiceAccount oci-perf-profiler");
    session.printer.format = format_find("json");
    session.duration_ns = duration_ns;
    if (add_watches(cli, query, &session) < 0 || option_stacks(cli, &session.printer, &session.stacks) < 0)
        return -1;
    if (session.watches.count && stat_session_run(&session, 1) < 0)
        return -1;
    for (size_t i = 0; i < session.watches.count; i++)
        report_send(cli, cli->arena, session.repeats[i].items);
    return 0;
}

/* For a user who may not see the pod. */
static int find_node(struct cli *cli)
{
    report_list runs = {0};
    const char *in_namespace = arena_printf(cli->arena, "--namespace=%s", option(cli, "namespace") ?: "*");

    if (runs_ask(cli, &(struct asking){.command = "show", STRINGS(in_namespace)}, &runs) < 0)
        return -1;
    each (run, runs)
        if (run->outcome == OUTCOME_RUNNING)
            option_add(cli, "node", run->host.name);
    return 0;
}

static int print_reports(struct cli *cli, const struct format *format, report_list reports)
{
    struct format_options options = cli_format_options(cli, -1);

    if (format_check_stacks(format, reports, &cli->error) < 0)
        return -1;
    format->write(&cli->out, reports, &options);
    return 0;
}

/* The node counts in the background, and gives the result to whoever repeats the same question. */
static int merge(struct cli *cli, const struct query *query, const struct format *format, uint64_t duration_ns)
{
    const struct question *question = &cluster_of(cli)->question;
    int status = question->token ? cluster_locate_pod(cli, query) : STATUS_GET_TOKEN;
    struct asking asking = {0};
    report_list reports = {0};

    if (status)
        return status;
    if ((!option(cli, "node") && find_node(cli) < 0) || (option(cli, "node") && runs_ask(cli, &asking, &reports) < 0))
        return -1;
    if (asking.is_waiting && !question->waits)
        log_notice("counting %s on %s for %s", query->pod, option(cli, "node"),
                   duration_format(cli->arena, duration_ns));
    if (asking.is_waiting && question->waits < MOST_WAITS)
        return cluster_wait(cli, question->waits ? SECOND : duration_ns);
    if (!reports.count)
        return fail(&cli->error, "no pod %s is running and counted%s; \"kubectl oci-perf top\" lists those that are",
                    query->pod, selection_shown(cli));
    return print_reports(cli, format, reports);
}

static int run(struct cli *cli)
{
    const struct format *format;
    uint64_t duration_ns;
    struct query query;

    if (take_duration(cli, &duration_ns) < 0 || cluster_query(cli, &query) < 0 ||
        option_format(cli, "table", &format) < 0)
        return -1;
    if (!query_literal(query.pod) || !query_literal(query.namespace))
        return fail_usage(cli, "stat takes the name of one pod, in one namespace");
    if (format->needs_stacks && !option(cli, "stacks"))
        return fail_usage(cli, "the format %s needs --stacks", format->name);
    return cluster_of(cli)->is_node ? count_on_node(cli, &query, duration_ns) : merge(cli, &query, format, duration_ns);
}

const struct command cluster_stat = {
    "stat", .options = (const struct cli_option[]){OPTIONS_OF_PODS, OPTION_STACKS, {"duration", 0, "TIME", ""}, {0}},
    run};
