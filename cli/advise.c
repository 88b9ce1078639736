#include "cli/advise.h"

#include "cli/options.h"
#include "query/latest.h"
#include "query/query.h"
#include "store/codec.h"

#include <unistd.h>

#define USUAL_PERIOD (14 * DAY)

enum { MOST_CONTAINERS = 5000 };

/* The pods of one workload share their settings, container by container. */
static const char *title_of(struct arena *arena, const struct advising *advising, const struct report *run)
{
    const struct container *container = &run->container;

    if (container->pod.namespace && container->pod.name)
        return arena_printf(arena, "%s/%s/%s", container->pod.namespace, container->pod.workload ?: container->pod.name,
                            report_title(arena, run));
    return advising->title ?: advising->by_image && container->image ? container->image : report_title(arena, run);
}

bool advising_add(struct advising *advising, const struct advised_container *container)
{
    struct arena *lasting = advising->cli->arena;
    struct advised_container **entry =
        (void *)hash_map_slot(&advising->by_title, container->title, strlen(container->title));

    if (!*entry) {
        *PUSH(lasting, &advising->containers) = *entry = arena_copy(lasting, container, 1, sizeof *container);
        intern_fields(&(struct interner){.arena = lasting}, advised_container_fields, *entry);
    } else {
        evidence_merge(&(*entry)->evidence, &container->evidence);
    }
    return advising->containers.count <= MOST_CONTAINERS;
}

static bool take(void *context, struct arena *arena, const struct report *run)
{
    struct advising *advising = context;
    const struct container *container = &run->container;

    if (!run_set_add(&advising->seen, run).is_new)
        return true;
    return advising_add(advising, &(struct advised_container){title_of(arena, advising, run), container->name,
                                                              container->image, container->pod.namespace,
                                                              container->pod.workload, evidence_of(run)});
}

static struct query with_usual_period(struct query query)
{
    query.with_history = true;
    query.times.since = query.times.since ?: excess(query.times.until ?: clock_ns(CLOCK_REALTIME), USUAL_PERIOD);
    return query;
}

int advising_add_matching(struct advising *advising, struct query query)
{
    struct cli *cli = advising->cli;

    query = with_usual_period(query);
    return query_each(&cli->config, &query, take, advising, &cli->error);
}

static bool is_workload(const char *reference)
{
    return starts_with_any(reference, STRINGS("deployment/", "statefulset/", "daemonset/", "job/"));
}

static int take_reference(struct advising *advising, const char *reference, struct query query)
{
    struct cli *cli = advising->cli;
    size_t before = advising->containers.count;

    advising->title = reference;
    if ((strchr(reference, '/') || ends_with(reference, ".json")) && access(reference, F_OK) == 0)
        return report_load_each(reference, take, advising, &cli->error);
    if (is_workload(reference))
        query.workload = reference;
    else if (query_narrow_to(cli->arena, &cli->config, reference, &query, &cli->error) < 0)
        return -1;
    if (query_each(&cli->config, &query, take, advising, &cli->error) < 0)
        return -1;
    if (advising->containers.count == before && !advising->seen.count && query.times.until)
        return fail(&cli->error, "%s has no run from %.19sZ to %.19sZ", reference,
                    time_format(cli->arena, query.times.since), time_format(cli->arena, query.times.until));
    if (advising->containers.count == before && !advising->seen.count)
        return fail(&cli->error, "%s has no run since %.19sZ; --since sets another start", reference,
                    time_format(cli->arena, query.times.since));
    return 0;
}

static bool take_if_running(void *context, struct arena *arena, const struct report *run)
{
    return run->outcome != OUTCOME_RUNNING || take(context, arena, run);
}

static int gather(struct advising *advising)
{
    struct cli *cli = advising->cli;
    struct query query;

    if (option_query(cli, &query) < 0)
        return -1;
    query = with_usual_period(query);
    advising->by_image = !query.name && !query.pod && query_selects_containers(&query);
    each (reference, cli->operands)
        if (take_reference(advising, *reference, query) < 0)
            return -1;
    if (!cli->operands.count &&
        query_each(&cli->config, &query, query_selects_containers(&query) ? take : take_if_running, advising,
                   &cli->error) < 0)
        return -1;
    if (!advising->containers.count)
        return fail(&cli->error, query_selects_containers(&query)
                                     ? "no run matches"
                                     : "no counted container is running; name one that has ended, or select runs with "
                                       "options such as --image");
    return 0;
}

static int by_title(const void *a, const void *b)
{
    return strverscmp((*(const struct advised_container *const *)a)->title,
                      (*(const struct advised_container *const *)b)->title);
}

/* For a script, which must not go on without a number. */
static int print_settings(struct advising *advising, const char *format)
{
    struct cli *cli = advising->cli;

    if (advising->containers.count > 1 && same(format, "options"))
        return fail(&cli->error, "--format options is for one container, and %zu match", advising->containers.count);
    each (container, advising->containers) {
        const struct advice advice = advice_of(cli->arena, &(*container)->evidence);

        if (advice.refusal)
            return fail(&cli->error, "no advice for %s: %s", (*container)->title, advice.refusal);
        if (advising->containers.count > 1)
            text_printf(&cli->out, "---\n# %s\n", printable(cli->arena, (*container)->title));
        text_printf(&cli->out, "%s\n",
                    (same(format, "options") ? advice_as_options : advice_as_resources)(cli->arena, &advice));
    }
    return 0;
}

static void print_advice(struct advising *advising, bool as_json)
{
    struct cli *cli = advising->cli;
    struct json_writer writer = {&cli->out, .line_depth = 2};

    if (as_json)
        put_array(&writer, NULL);
    each (container, advising->containers) {
        SCOPED_ARENA(scratch);
        const struct advice advice = advice_of(&scratch, &(*container)->evidence);

        if (as_json) {
            advice_put(&writer, *container, &advice);
        } else {
            text_add(&cli->out, container == advising->containers.items ? "" : "\n");
            advice_as_table(&cli->out, *container, &advice, wants_colour(STDOUT_FILENO));
        }
    }
    if (as_json)
        end_array(&writer);
}

static const char *format_name(const struct cli *cli)
{
    return option(cli, "json") ? "json" : option(cli, "format") ?: "table";
}

int advising_check_format(struct cli *cli)
{
    if (!strings_contain(STRINGS("table", "json", "options", "kubernetes"), format_name(cli)))
        return fail_usage(cli, "--format takes table, json, options or kubernetes, not \"%s\"", format_name(cli));
    return 0;
}

int advising_print(struct advising *advising)
{
    const char *format = format_name(advising->cli);

    if (advising->containers.count > MOST_CONTAINERS)
        return fail(&advising->cli->error, "over %d containers match; select fewer", MOST_CONTAINERS);
    SORT(advising->containers, by_title);
    if (!same(format, "table") && !same(format, "json"))
        return print_settings(advising, format);
    print_advice(advising, same(format, "json"));
    return 0;
}

void advising_free(struct advising *advising)
{
    run_set_free(&advising->seen);
}

static int run(struct cli *cli)
{
    CLEANUP(advising_free) struct advising advising = ADVISING(cli);

    return advising_check_format(cli) ?: gather(&advising) ?: advising_print(&advising);
}

const struct command advise_command = {
    "advise",
    "[CONTAINER]...",
    "say which CPU and memory limits and requests to set",
    "Advises limits and requests from a container's runs of the last 14 days, with the evidence, and\n"
    "says which are set too low or too high. A workload such as deployment/shop, or a file of reports,\n"
    "may stand for a container. Options such as --image select runs, which then get advice for each\n"
    "image; with neither, each running container does. A workload's pods get theirs together. With\n"
    "too little history it gives no number, and the formats options and kubernetes then fail.",
    "oci-perf advise web\n"
    "oci-perf advise --namespace shop deployment/cart\n"
    "podman run $(oci-perf advise --image app --format options) app",
    (const struct cli_option[]){OPTIONS_CONTAINERS,
                                OPTIONS_TIMES,
                                {"format", 'f', "FORMAT", "one of: table, json, options, kubernetes"},
                                OPTION_JSON,
                                {0}},
    .run = run};
