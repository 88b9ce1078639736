#include "cli/profile_options.h"

#include <ctype.h>

static const char *const detailed_events[] = {
    "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
    "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
    "L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

/* In perf's files, "task-clock" is a subtraction. Nobody means that on a command line. */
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

static int define_metric(struct cli *cli, struct profile *profile, const char *definition)
{
    const char *equals = strchr(definition, '=');
    const char *name = trim(arena_strndup(cli->arena, definition, (size_t)(equals - definition)));
    struct json *parts = NEW(cli->arena, struct json, 3);

    if (!*name || strpbrk(name, ", ") || !equals[1 + strspn(equals + 1, " ")])
        return fail_usage(
            cli, "-M defines one metric as NAME=FORMULA, such as 'faults_per_request=page-faults / 5000'; not \"%s\"",
            definition);
    parts[0] = (struct json){JSON_OBJECT, .first = &parts[1]};
    parts[1] = (struct json){JSON_STRING, "MetricName", name, .next = &parts[2]};
    parts[2] = (struct json){JSON_STRING, "MetricExpr", .text = with_hyphens_escaped(cli->arena, equals + 1)};
    *PUSH(cli->arena, &profile->metrics) = (struct profile_metric){name, parts};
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
