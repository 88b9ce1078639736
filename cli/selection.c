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
    return option_time(cli, "since", &query->since) ?: option_time(cli, "until", &query->until);
}

bool query_selects_containers(const struct query *query)
{
    return query->name || query->image || query->namespace || query->pod || query->pod_uid || query->workload;
}
