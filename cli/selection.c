#include "cli/selection.h"

static int option_time(struct cli *cli, const char *name, uint64_t *time)
{
    const char *text = option(cli, name);
    uint64_t age, now = clock_ns(CLOCK_REALTIME);

    if (text && duration_parse(text, &age))
        *time = now - MIN(age, now - 1);
    else if (text && !time_parse(text, time))
        return fail_usage(
            cli, "--%s takes an age such as 30m, 2h or 7d, a date such as 2026-01-31, or an RFC 3339 time; not \"%s\"",
            name, text);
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
    return option_time(cli, "since", &query->since) ?: option_time(cli, "until", &query->until);
}

bool query_selects_containers(const struct query *query)
{
    return query->name || query->image || query->namespace || query->pod || query->pod_uid || query->workload ||
           query->digest || query->labels.count;
}
