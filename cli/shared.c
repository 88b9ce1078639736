/* shared: loads, shows and removes the shared backend. */
#include "cli/shared.h"

#include "bpf/attribution_loader.h"
#include "bpf/attribution_maps.h"
#include "bpf/pinned_restart.h"
#include "bpf/shared_loader.h"
#include "bpf/shared_loads.h"
#include "bpf/shared_lock.h"
#include "cgroup/cgroup.h"
#include "cli/profile_options.h"
#include "counters/opening.h"
#include "plan/build.h"
#include "pmu/capacity.h"
#include "run/guests.h"
#include "run/sweep.h"

/* Each adds to the cost of a switch. */
enum { MOST_RETIRED_LOADS = 4 };

const char *shared_obstacle(struct cli *cli)
{
    struct cgroup own;
    struct error error;

    if (cgroup_of_process(cli->arena, NULL, 0, &own, &error) < 0)
        return arena_strdup(cli->arena, error.message);
    if (own.version != 2)
        return "the shared backend needs perf_event on cgroup v2, and here it is on v1; the cgroup backend works";
    if (!is_on_bpffs(cli->config.bpf_dir))
        return arena_printf(cli->arena,
                            "%s is not on a BPF file system; run \"mount -t bpf bpf /sys/fs/bpf\", or set \"bpf_dir\"",
                            cli->config.bpf_dir);
    return NULL;
}

bool shared_is_current(struct cli *cli, const struct shared *shared, struct plan *plan)
{
    return plan_of_profile(cli, shared->info.profile, plan) == 0 && plan_fingerprint(plan) == shared->info.fingerprint;
}

static bool has_attribution(const struct cli *cli)
{
    CLEANUP(attribution_close) struct attribution_maps maps;

    return attribution_open(&maps, cli->config.bpf_dir);
}

/* How many containers the retired loads count. */
static size_t count_on_retired(struct cli *cli)
{
    strings retired = shared_retired_dirs(cli->arena, cli->config.bpf_dir);
    size_t containers = 0;

    each (directory, retired) {
        CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;

        if (shared_open(&shared, *directory, &(struct error){0}) == SHARED_OK)
            containers += shared_list(cli->arena, &shared, shared.accounts).count;
    }
    return containers;
}

static void add_notes(struct cli *cli, const struct shared *shared, size_t on_retired)
{
    if (has_attribution(cli))
        text_add(&cli->out, "Attribution is on.\n");
    if (on_retired)
        text_printf(&cli->out,
                    "Containers that an earlier load goes on counting, with its events, until they end: %zu.\n",
                    on_retired);
    if (!shared_is_this_versions(shared))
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
    bool current = loaded && shared_is_current(cli, &shared, &plan);
    size_t containers = shared_list(cli->arena, &shared, shared.accounts).count, on_retired = count_on_retired(cli);
    for (size_t i = 0; current && i < plan.events.count; i++)
        if (plan.events.items[i].status == STATUS_COUNTED && !shared.info.openings[i].error)
            *PUSH(cli->arena, &counted) = plan.events.items[i].name;

    if (option(cli, "json")) {
        struct json_writer writer = {.out = &cli->out, .line_depth = 1};

        put_object(&writer, NULL);
        put_bool(&writer, "loaded", loaded);
        put_string(&writer, "profile", loaded ? shared.info.profile : NULL);
        put_strings(&writer, "events", counted);
        put_bool(&writer, "attribution", has_attribution(cli));
        put_u64(&writer, "containers", containers);
        put_u64(&writer, "containers_on_earlier_loads", on_retired);
        put_u64(&writer, "capacity", shared.info.capacity);
        end_object(&writer);
    } else if (loaded) {
        text_printf(&cli->out, "Loaded in %s for profile %s, counting %zu container%s of at most %u.\n%s%s\n",
                    cli->config.bpf_dir, printable(cli->arena, shared.info.profile), containers,
                    containers == 1 ? "" : "s", shared.info.capacity,
                    current ? "Events: "
                            : "The profile has changed since, so new containers do not use it: start it again.",
                    printable(cli->arena, join(cli->arena, counted, ", ")));
        add_notes(cli, &shared, on_retired);
    } else if (layouts.count) {
        text_printf(&cli->out,
                    "Not usable: %s holds layout %s of another version, or half a load. \"oci-perf shared start\" "
                    "replaces it.\n",
                    cli->config.bpf_dir, join(cli->arena, layouts, ", "));
    } else {
        text_printf(&cli->out, "Not loaded in %s.\n", cli->config.bpf_dir);
    }
    return 0;
}

static int unload(struct cli *cli)
{
    bool was_loaded = shared_layouts(cli->arena, cli->config.bpf_dir).count;
    const char *reason = "the shared backend was stopped while the container ran";
    size_t guests = guests_end(&cli->config, reason);
    struct sweep before, after;

    /* The second pass is for containers that started during the first. */
    if (sweep_unkept(&cli->config, NULL, reason, &before, &cli->error) < 0 ||
        shared_unload(cli->config.bpf_dir, &cli->error) < 0 ||
        sweep_unkept(&cli->config, NULL, reason, &after, &cli->error) < 0)
        return -1;
    text_printf(&cli->out, "%s %s. Runs ended: %zu.\n", was_loaded ? "Unloaded from" : "Nothing was loaded in",
                cli->config.bpf_dir, guests + before.finished + after.finished);
    return after.failed ? fail(&cli->error, "%zu runs wait for \"oci-perf sweep\" to write their report", after.failed)
                        : 0;
}

int shared_stop(struct cli *cli)
{
    CLEANUP(shared_unlock) struct shared_lock lock;

    return shared_lock(cli->config.bpf_dir, &lock, &cli->error) < 0 ? -1 : unload(cli);
}

static bool is_up_to_date(const struct cli *cli, const struct shared *shared, const struct plan *plan)
{
    if (shared->info.fingerprint != plan_fingerprint(plan) ||
        shared->info.capacity != cli->config.shared_max_containers)
        return false;
    return shared_is_this_versions(shared);
}

static int check_replacement(struct cli *cli, const struct shared *old, const struct plan *plan)
{
    bool has_other_events = old->info.fingerprint != plan_fingerprint(plan);

    if (has_other_events && !same(old->info.profile, plan->profile) && !option(cli, "replace"))
        return fail(&cli->error,
                    "the shared backend is already loaded with other events, for profile \"%s\"; --replace loads "
                    "these for the containers that start from now on",
                    old->info.profile);
    if (shared_list(cli->arena, old, old->accounts).count &&
        shared_retired_dirs(cli->arena, cli->config.bpf_dir).count >= MOST_RETIRED_LOADS)
        return fail(
            &cli->error,
            "%d earlier loads, which is the limit, still count %zu containers; restart those, or end their runs "
            "with \"oci-perf shared stop\"",
            MOST_RETIRED_LOADS, count_on_retired(cli));
    return 0;
}

static void warn_of_competition(struct cli *cli, const struct shared *old, const struct plan *plan)
{
    const char *retired = shared_retired_dir(cli->arena, cli->config.bpf_dir, old->info.instance);

    if (old->info.fingerprint != plan_fingerprint(plan) && shared_holds_hardware(retired) &&
        shared_holds_hardware(cli->config.bpf_dir))
        log_warning(
            "the earlier load keeps its hardware counters until its containers have ended. Where both do not "
            "fit, counts are estimates meanwhile. \"oci-perf shared stop\" ends those runs at once, and \"oci-perf "
            "adopt --all\" after the next start counts the containers anew");
}

typedef LIST(const struct event *) event_references;

static event_references opened_events(struct arena *arena, const struct plan *plan)
{
    event_references events = {0};

    each (event, plan->events)
        if (event_is_opened(event))
            *PUSH(arena, &events) = event;
    return events;
}

const char *shared_leaves(struct cli *cli, const struct plan *plan)
{
    event_references events = opened_events(cli->arena, plan);
    pmu_list cores = pmu_cores(&cli->machine);

    if (!cores.count || !shared_holds_hardware(cli->config.bpf_dir))
        return "It takes no hardware counter, so your own \"perf stat\" is as it was.";
    return arena_printf(cli->arena,
                        "It holds hardware counters on every CPU, and leaves %u of the %u general ones for your own\n"
                        "\"perf stat\" and for rootless containers. What does not fit there is scaled, or not counted.",
                        capacity_left(cores.items[0], events.items, events.count), capacity_general(cores.items[0]));
}

static void warn_of_multiplexing(struct cli *cli, const struct plan *plan)
{
    event_references events = opened_events(cli->arena, plan);

    if (!capacity_fits(&cli->machine, events.items, events.count))
        log_warning("profile \"%s\" has more events than the PMU has counters: counts will be estimates, and a short "
                    "container may miss some",
                    plan->profile);
}

/* It comes and goes without a break in the counts. */
static int follow_config_in_attribution(struct cli *cli)
{
    if (cli->config.attribution && has_attribution(cli))
        return 0;
    attribution_unload(cli->config.bpf_dir);
    if (cli->config.attribution && attribution_load(&cli->config, &cli->error) < 0)
        return fail_within(&cli->error, "the shared backend is loaded, but without attribution");
    return 0;
}

int shared_start(struct cli *cli, const struct plan *plan)
{
    CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;
    CLEANUP(shared_unlock) struct shared_lock lock = {.dir = -1};
    const char *obstacle = shared_obstacle(cli);

    if (plan_find_mistake(plan, &cli->error) < 0)
        return -1;
    if (obstacle)
        return fail(&cli->error, "%s", obstacle);
    if (shared_lock(cli->config.bpf_dir, &lock, &cli->error) < 0)
        return -1;

    enum shared_result found = shared_open(&shared, cli->config.bpf_dir, &cli->error);
    const struct shared *old = found == SHARED_OK ? &shared : NULL;
    if (found == SHARED_FAILED)
        return -1;
    if (old && is_up_to_date(cli, old, plan)) {
        int result = follow_config_in_attribution(cli);

        shared_unlock(&lock);
        revive_counters(&cli->config, old, plan);
        return result;
    }
    if (old && check_replacement(cli, old, plan) < 0)
        return -1;
    if (!old && shared_layouts(cli->arena, cli->config.bpf_dir).count && unload(cli) < 0)
        return -1;
    if (shared_load(cli->arena, plan, &cli->config, old, &cli->error) < 0)
        return -1;
    warn_of_multiplexing(cli, plan);
    if (old)
        warn_of_competition(cli, old, plan);
    return follow_config_in_attribution(cli);
}

static int start(struct cli *cli)
{
    struct profile profile;
    struct plan plan;

    if (option_profile(cli, &profile) < 0 ||
        plan_build(&cli->machine, &profile, cli->config.max_events, &plan, &cli->error) < 0)
        return -1;
    return shared_start(cli, &plan) ?: status(cli);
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
    return same(action, "start") ? start(cli) : same(action, "stop") ? shared_stop(cli) : status(cli);
}

const struct command shared_command = {
    "shared",
    "start|status|stop",
    "count all containers with one set of counters",
    "\"start\" opens one profile's counters on every CPU, pins them with a BPF program that credits them\n"
    "to containers, and exits. Containers with that profile then take no process and no fd. \"stop\" ends\n"
    "their runs as partial reports and leaves nothing pinned. It needs cgroup v2 and Linux 5.11.\n"
    "With \"attribution\": true in the configuration, \"start\" loads that too. Run \"start\" again after a\n"
    "change of the profile or an upgrade: running containers keep the old load until they end.",
    "oci-perf shared start --profile default\noci-perf shared status",
    (const struct cli_option[]){{"profile", 'p', "NAME", "the profile to load; \"default\" unless given"},
                                {"replace", 0, NULL, "load it even if another profile is loaded"},
                                OPTION_JSON,
                                {0}},
    .run = run};
