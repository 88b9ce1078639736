/* `kubectl oci-perf doctor`: each node's checks. Nodes with the same results share a table. */
#include "base/hash_map.h"
#include "cli/doctor_checks.h"
#include "cluster/nodes.h"

struct result {
    struct checklist list;
    strings nodes;
};

struct merging {
    struct arena *arena;
    struct hash_map by_text;
    LIST(struct result *) results;
};

static void take_line(void *context, struct arena *arena, const struct agent *from, const struct json *line)
{
    struct merging *merging = context;
    struct text text = {.arena = arena};

    put_tree(&(struct json_writer){.out = &text}, NULL, line);

    struct result **result = (void *)hash_map_slot(&merging->by_text, text.bytes, text.length);
    if (!*result) {
        *PUSH(merging->arena, &merging->results) = *result = NEW(merging->arena, struct result, 1);
        (*result)->list = checklist_get(merging->arena, line);
    }
    *PUSH(merging->arena, &(*result)->nodes) = from->node;
}

static int by_first_node(const void *a, const void *b)
{
    return strcmp((*(struct result *const *)a)->nodes.items[0], (*(struct result *const *)b)->nodes.items[0]);
}

static void print_table(struct cli *cli, const struct result *result)
{
    enum { MOST_NAMED = 10 };
    const strings nodes = result->nodes;

    text_printf(&cli->out, "%sNode%s %s", cli->out.length ? "\n" : "", nodes.count > 1 ? "s" : "",
                printable(cli->arena, join(cli->arena, (strings){nodes.items, MIN(nodes.count, MOST_NAMED)}, ", ")));
    if (nodes.count > MOST_NAMED)
        text_printf(&cli->out, ", and %zu more", nodes.count - MOST_NAMED);
    text_add(&cli->out, "\n");
    checklist_print(cli, &result->list);
}

static void print_results(struct cli *cli, const struct merging *merging, bool as_json)
{
    struct json_writer writer = {&cli->out, .line_depth = 3};

    if (as_json)
        put_array(&writer, NULL);
    each (result, merging->results) {
        if (!as_json)
            print_table(cli, *result);
        for (size_t i = 0; as_json && i < (*result)->nodes.count; i++) {
            put_object(&writer, NULL);
            put_string(&writer, "node", (*result)->nodes.items[i]);
            checklist_put(&writer, &(*result)->list);
            end_object(&writer);
        }
    }
    if (as_json)
        end_array(&writer);
}

/* Such as the new pod of an upgrade that is stuck, while the old one answers. */
static bool tell_of_unready_agents(struct cli *cli)
{
    const struct cluster *cluster = cluster_of(cli);
    bool is_any = false;

    each (agent, cluster->question.agents) {
        if (agent->is_ready || agent->is_leaving || !same(option(cli, "node") ?: agent->node, agent->node))
            continue;
        if (!strings_contain(cluster->silent_nodes, agent->node))
            log_warning("%s: the pod %s is not ready; see its log, or describe it if it has not started", agent->node,
                        agent->pod);
        is_any = true;
    }
    return is_any;
}

static int run(struct cli *cli)
{
    const char *format = option(cli, "json") ? "json" : option(cli, "format") ?: "table";
    struct merging merging = {cli->arena, .by_text = HASH_MAP(cli->arena)};
    bool has_problem = false;

    if (cli->operands.count)
        return fail_usage(cli, "doctor takes no operand; choose a node with --node");
    if (!same(format, "table") && !same(format, "json"))
        return fail_usage(cli, "doctor prints a table or json, and not \"%s\"", format);
    if (cluster_of(cli)->is_node) {
        struct json_writer writer = {.out = &cli->out};

        option_add(cli, "no-trial", "");
        option_add(cli, "in-pod", "");

        const struct checklist list = doctor_check_all(cli);
        put_object(&writer, NULL);
        checklist_put(&writer, &list);
        end_object(&writer);
        line_end(cli);
        return 0;
    }
    if (nodes_ask(cli, &(struct asking){.visit = take_line, &merging}) < 0)
        return -1;
    each (result, merging.results) {
        SORT((*result)->nodes, compare_strings);
        has_problem |= checklist_has_problem(&(*result)->list);
    }
    SORT(merging.results, by_first_node);
    print_results(cli, &merging, same(format, "json"));
    return status_with_nodes(cli, tell_of_unready_agents(cli) || has_problem);
}

const struct command cluster_doctor = {"doctor", .options = (const struct cli_option[]){OPTIONS_OF_ALL, {0}}, run,
                                       .survives_bad_config = true};
