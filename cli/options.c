#include "cli/options.h"

#include "base/clock.h"
#include "measure/stack_request.h"
#include "metrics/expr.h"

#include <ctype.h>

static const char *const detailed_events[] = {
    "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
    "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
    "L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

/* In perf's metric files "task-clock" is a subtraction, but on a command line it means the event. */
static const char *with_hyphens_escaped(struct arena *arena, const char *formula)
{
    struct text escaped = {.arena = arena};
    bool is_in_name = false;

    for (const char *at = formula; *at; at++) {
        bool joins_words = *at == '-' && is_in_name && at[-1] != '\\' && isalpha((unsigned char)at[1]);
        bool is_word = isalnum((unsigned char)*at) || strchr("_.:\\", *at);

        is_in_name = joins_words || isalpha((unsigned char)*at) || (is_in_name && is_word);
        text_add(&escaped, joins_words ? "\\" : "");
        text_append(&escaped, at, 1);
    }
    return text_string(&escaped);
}

static int parse_definition(struct cli *cli, const char *definition, struct metric *metric)
{
    const char *equals = strchrnul(definition, '=');

    *metric = (struct metric){.name = trim(arena_strndup(cli->arena, definition, (size_t)(equals - definition)))};
    if (!*metric->name || strpbrk(metric->name, ", ") || !*equals || !equals[1 + strspn(equals + 1, " ")])
        return fail_usage(
            cli, "-M defines one metric as NAME=FORMULA, such as 'faults_per_request=page-faults / 5000'; not \"%s\"",
            definition);
    metric->formula = with_hyphens_escaped(cli->arena, equals + 1);
    return 0;
}

static int define_metric(struct cli *cli, struct profile *profile, const char *definition)
{
    struct json *parts = NEW(cli->arena, struct json, 3);
    struct metric metric;

    if (parse_definition(cli, definition, &metric) < 0)
        return -1;
    parts[0] = (struct json){JSON_OBJECT, .first = &parts[1]};
    parts[1] = (struct json){JSON_STRING, "MetricName", metric.name, .next = &parts[2]};
    parts[2] = (struct json){JSON_STRING, "MetricExpr", .text = metric.formula};
    *PUSH(cli->arena, &profile->metrics) = (struct profile_metric){metric.name, parts};
    return 0;
}

int option_formulas(struct cli *cli, metric_list *metrics)
{
    const strings definitions = option_all(cli, "metrics");

    *metrics = (metric_list){0};
    each (definition, definitions) {
        struct metric *metric = PUSH(cli->arena, metrics);

        if (parse_definition(cli, *definition, metric) < 0)
            return -1;
        if (!expr_parse(cli->arena, metric->formula, &cli->error))
            return fail_usage(cli, "-M %s: %s", metric->name, cli->error.message);
    }
    return 0;
}

static int add_events(struct cli *cli, struct profile *profile)
{
    size_t of_profile = profile->events.count;

    each (given, cli->values) {
        if (same(given->name, "events"))
            *PUSH(cli->arena, &profile->events) = given->value;
        if (!same(given->name, "filter"))
            continue;
        if (profile->events.count == of_profile)
            return fail_usage(cli, "--filter follows the -e of the tracepoint that it is for");
        if (profile_filter(profile, profile->events.count - 1))
            return fail_usage(cli, "one -e takes one --filter; join the conditions with &&");
        *PUSH(cli->arena, &profile->filters) = (struct event_filter){profile->events.count - 1, given->value};
    }
    return 0;
}

int option_profile(struct cli *cli, struct profile *profile)
{
    strings metrics = option_all(cli, "metrics");
    size_t detail = MIN(option_all(cli, "detailed").count, LENGTH(detailed_events));
    bool names_any = option(cli, "events") || metrics.count;
    const char *name = option(cli, "profile") ?: names_any ? NULL : "default";

    *profile = (struct profile){0};
    if (name && config_profile(cli->arena, &cli->config, name, profile, &cli->error) < 0) {
        if (cli->command->is_like_perf_stat && isdigit((unsigned char)*name))
            return fail_usage(cli,
                              "-p names a profile here, and not a process as in perf: whole containers are counted");
        return -1;
    }
    if (names_any || detail)
        profile->name = "custom";
    if (add_events(cli, profile) < 0)
        return -1;
    for (size_t level = 0; level < detail; level++)
        *PUSH(cli->arena, &profile->events) = detailed_events[level];
    each (list, metrics) {
        if (!strchr(*list, '='))
            profile_add_metrics(cli->arena, profile, *list);
        else if (define_metric(cli, profile, *list) < 0)
            return -1;
    }
    return 0;
}

int plan_of_profile(struct cli *cli, const char *name, struct plan *plan)
{
    struct profile profile;

    if (config_profile(cli->arena, &cli->config, name, &profile, &cli->error) < 0)
        return -1;
    return plan_build(&cli->machine, &profile, cli->config.max_events, plan, &cli->error);
}

static int choose_format(struct cli *cli, struct printer *printer)
{
    const char *separator = option(cli, "field-separator");

    if ((separator != NULL) + (option(cli, "json-output") != NULL) + (option(cli, "format") != NULL) > 1)
        return fail_usage(cli, "-x, -j and --format each choose the format; give one of them");
    if (separator && !*separator)
        return fail_usage(cli, "-x needs a separator, such as a comma");
    printer->is_as_perf = separator || option(cli, "json-output");
    printer->options.separator = same(separator, "\\t") ? "\t" : separator;
    if (!printer->is_as_perf)
        return option_format(cli, "table", &printer->format);
    printer->format = format_find(separator ? "perf-csv" : "perf-json");
    return 0;
}

int option_printer(struct cli *cli, int fd, struct printer *printer)
{
    uint64_t interval_ms = 0, delay_ms = 0;

    *printer = (struct printer){.options = cli_format_options(cli, fd)};
    if (choose_format(cli, printer) < 0 || option_number(cli, "interval", 1, &interval_ms) < 0 ||
        option_number(cli, "delay", 0, &delay_ms) < 0)
        return -1;
    if (interval_ms && (printer->format->is_document || printer->format->sums_up_repeats))
        return fail_usage(cli, "the format %s is one document, and cannot take --interval", printer->format->name);
    printer->interval_ns = interval_ms * MILLISECOND;
    printer->delay_ns = delay_ms * MILLISECOND;
    printer->omits_resources = printer->is_as_perf && option(cli, "events");
    return 0;
}

int option_stacks(struct cli *cli, const struct printer *printer, struct stack_request *request)
{
    const char *event = option(cli, "stacks");

    *request = (struct stack_request){0};
    if (!event)
        return printer->format->needs_stacks ? fail_usage(cli, "the format %s needs --stacks", printer->format->name)
                                             : 0;
    if (printer->interval_ns)
        return fail_usage(cli, "--stacks is for the whole time, and cannot take --interval");
    if (stack_request_make(&cli->context, *event ? event : NULL, request) < 0)
        return -1;
    request->delay_ns = printer->delay_ns;
    return 0;
}

int option_labels(struct cli *cli, label_list *labels)
{
    strings given = option_all(cli, "label");

    *labels = (label_list){0};
    each (text, given) {
        const char *equals = strchr(*text, '=');

        if (!equals || equals == *text)
            return fail_usage(cli, "--label takes KEY=VALUE, such as commit=4f2a; not \"%s\"", *text);

        const struct label label = {arena_strndup(cli->arena, *text, (size_t)(equals - *text)), equals + 1};
        if (!*label.value)
            return fail_usage(cli, "--label %s has no value; is a variable of the shell unset?", *text);
        if (label_value(*labels, label.key))
            return fail_usage(cli, "--label %s is given twice", label.key);
        *PUSH(cli->arena, labels) = label;
    }
    return 0;
}

static int option_digest(struct cli *cli, const char **hex)
{
    const char *text = option(cli, "digest");

    if (!text)
        return 0;
    *hex = strrchr(text, ':') ? strrchr(text, ':') + 1 : text;
    if (!**hex || (*hex)[strspn(*hex, "0123456789abcdef")])
        return fail_usage(cli, "--digest takes the start of an image's id or digest, such as sha256:4f2a; not \"%s\"",
                          text);
    return 0;
}

int option_query(struct cli *cli, struct query *query)
{
    *query = (struct query){.name = option(cli, "name"),
                            .image = option(cli, "image"),
                            .namespace = option(cli, "namespace"),
                            .pod = option(cli, "pod"),
                            .pod_uid = option(cli, "pod-uid"),
                            .workload = option(cli, "workload"),
                            .fresh = true};
    if (query->workload && !strpbrk(query->workload, "/*"))
        return fail_usage(cli, "--workload takes KIND/NAME, such as deployment/%s", query->workload);
    if (option_labels(cli, &query->labels) < 0 || option_digest(cli, &query->digest) < 0)
        return -1;
    return time_range_parse(option(cli, "since"), option(cli, "until"), clock_ns(CLOCK_REALTIME), &query->times,
                            &cli->error);
}

int option_check_by(struct cli *cli)
{
    const char *by = option(cli, "by");

    if (by && !is_group_key(by))
        return fail_usage(cli, "--by takes pod, workload, revision, namespace or image, not \"%s\"", by);
    return 0;
}

bool query_selects_containers(const struct query *query)
{
    return query->name || query->image || query->namespace || query->pod || query->pod_uid || query->workload ||
           query->digest || query->labels.count;
}
