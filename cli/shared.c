/* `oci-perf shared`: loads, shows and removes the shared backend. */
#include "bpf/attribution_maps.h"
#include "bpf/shared_instances.h"
#include "bpf/shared_loader.h"
#include "bpf/shared_match.h"
#include "cli/options.h"
#include "measure/shared_control.h"

static void add_notes(struct cli *cli, const struct shared *shared, size_t on_retired)
{
    if (attribution_is_loaded(cli->config.bpf_dir))
        text_add(&cli->out, "Attribution is on.\n");
    if (on_retired)
        text_printf(&cli->out,
                    "Containers that an earlier load goes on counting, with its events, until they end: %zu.\n",
                    on_retired);
    if (!shared_has_our_programs(shared))
        text_add(&cli->out, "Note: " SHARED_OUTDATED "; " SHARED_OUTDATED_REMEDY ".\n");
}

static int status(struct cli *cli)
{
    CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;
    strings layouts = shared_layouts(cli->arena, cli->config.bpf_dir), counted = {0};
    enum shared_result found = shared_open(&shared, cli->config.bpf_dir, &cli->error);
    bool loaded = found == SHARED_OK;
    struct plan plan = {0};

    if (found == SHARED_FAILED)
        return -1;
    bool current = loaded && shared_rebuild_plan(&cli->machine, &cli->config, &shared, &plan);
    size_t containers = shared_container_count(&shared), on_retired = shared_count_on_retired(cli->config.bpf_dir);
    for (size_t i = 0; current && i < plan.events.count; i++)
        if (plan.events.items[i].status == STATUS_COUNTED && !shared.info.open_results[i].error)
            *PUSH(cli->arena, &counted) = plan.events.items[i].name;

    if (option(cli, "json")) {
        struct json_writer writer = {.out = &cli->out, .line_depth = 1};

        put_object(&writer, NULL);
        put_bool(&writer, "loaded", loaded);
        put_string(&writer, "profile", loaded ? shared.info.profile : NULL);
        put_strings(&writer, "events", counted);
        put_bool(&writer, "attribution", attribution_is_loaded(cli->config.bpf_dir));
        put_u64(&writer, "containers", containers);
        put_u64(&writer, "containers_on_earlier_loads", on_retired);
        put_u64(&writer, "capacity", shared.info.capacity);
        end_object(&writer);
    } else if (loaded) {
        text_printf(&cli->out, "Loaded in %s for profile %s, counting %zu container%s of at most %u.\n%s%s\n",
                    cli->config.bpf_dir, printable(cli->arena, shared.info.profile), containers,
                    containers == 1 ? "" : "s", shared.info.capacity,
                    current ? "Events: "
                            : "The profile has changed since, so new containers do not use it until a sweep or "
                              "\"start\" reloads it.",
                    printable(cli->arena, join(cli->arena, counted, ", ")));
        add_notes(cli, &shared, on_retired);
    } else if (layouts.count) {
        text_printf(
            &cli->out,
            "Not usable: %s holds layout %s of another version, or was loaded only in part. \"oci-perf shared start\" "
            "replaces it.\n",
            cli->config.bpf_dir, join(cli->arena, layouts, ", "));
    } else {
        text_printf(&cli->out, "Not loaded in %s.\n", cli->config.bpf_dir);
    }
    return 0;
}

static int start(struct cli *cli)
{
    struct text *out = option(cli, "json") ? &(struct text){.arena = cli->arena} : &cli->out;
    struct profile profile;
    struct plan plan;

    if (option_profile(cli, &profile) < 0 ||
        plan_build(&cli->machine, &profile, cli->config.max_events, &plan, &cli->error) < 0)
        return -1;
    return shared_start(&cli->machine, &cli->config, &plan, option(cli, "replace"), out, &cli->error) ?: status(cli);
}

static int run(struct cli *cli)
{
    const char *action = cli->operands.count ? cli->operands.items[0] : NULL;

    if (expect_operands(cli, 1, 1) < 0)
        return -1;
    if (!same(action, "start") && !same(action, "status") && !same(action, "stop"))
        return fail_usage(cli, "\"shared\" takes start, status or stop, not \"%s\"", action);
    if ((option(cli, "profile") || option(cli, "replace")) && !same(action, "start"))
        return fail_usage(cli, "--%s is for \"start\"; only one profile is loaded for new containers",
                          option(cli, "profile") ? "profile" : "replace");
    if (same(action, "stop"))
        return shared_stop(&cli->config, &cli->out, &cli->error);
    return same(action, "start") ? start(cli) : status(cli);
}

const struct command shared_command = {
    "shared",
    "start|status|stop",
    "count all containers with one set of counters",
    "\"start\" opens one profile's counters on every CPU, pins them with a BPF program that credits them\n"
    "to containers, and exits. Containers with that profile then need no process or open file. \"stop\" ends\n"
    "their runs as partial reports and leaves nothing pinned. It needs cgroup v2 and Linux 5.11.\n"
    "\"start\" loads attribution too, unless the configuration turns that off. After an upgrade or a change of\n"
    "the profile, \"sweep\" or \"start\" reloads it: running containers keep their earlier counters until they end.",
    "oci-perf shared start --profile default\noci-perf shared status",
    (const struct cli_option[]){{"profile", 'p', "NAME", "the profile to load; \"default\" unless given"},
                                {"replace", 0, NULL, "load it even if another profile is loaded"},
                                OPTION_JSON,
                                {0}},
    .run = run};
