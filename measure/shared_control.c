#include "measure/shared_control.h"

#include "base/file.h"
#include "base/log.h"
#include "bpf/attribution_loader.h"
#include "bpf/attribution_maps.h"
#include "bpf/pinned_restart.h"
#include "bpf/pins.h"
#include "bpf/shared_instances.h"
#include "bpf/shared_loader.h"
#include "bpf/shared_lock.h"
#include "cgroup/cgroup.h"
#include "plan/build.h"
#include "pmu/capacity.h"
#include "run/sweep.h"

#include <unistd.h>

/* The path of the configuration that the backend was loaded with. */
#define CONFIG_MARK "config"

/* Each retired instance adds to the cost of a context switch. */
enum { MOST_RETIRED = 4 };

const char *shared_obstacle(struct arena *arena, const char *bpf_dir)
{
    struct cgroup own;
    struct error error;

    if (cgroup_of_process(arena, NULL, 0, &own, &error) < 0)
        return arena_strdup(arena, error.message);
    if (own.version != 2)
        return "the shared backend needs perf_event on cgroup v2, and here it is on v1; the cgroup backend works";
    if (!is_on_bpffs(bpf_dir))
        return arena_printf(
            arena, "%s is not on a BPF file system; run \"mount -t bpf bpf /sys/fs/bpf\", or set \"bpf_dir\"", bpf_dir);
    return NULL;
}

static int unload(const struct config *config, struct text *out, struct error *error)
{
    bool was_loaded = shared_layouts(out->arena, config->bpf_dir).count;
    const char *reason = "the shared backend was stopped while the container ran";
    size_t foreign = sweep_end_foreign_runs(config, reason);
    struct sweep before, after;

    /* The second sweep is for containers that started during the first. */
    if (sweep_finish(config, NULL, reason, &before, error) < 0 || shared_unload(config->bpf_dir, error) < 0 ||
        sweep_finish(config, NULL, reason, &after, error) < 0)
        return -1;
    text_printf(out, "%s %s. Runs ended: %zu.\n", was_loaded ? "Unloaded from" : "Nothing was loaded in",
                config->bpf_dir, foreign + before.finished + after.finished);
    return after.failed ? fail(error, "%zu runs wait for \"oci-perf sweep\" to write their report", after.failed) : 0;
}

int shared_stop(const struct config *config, struct text *out, struct error *error)
{
    CLEANUP(shared_unlock) struct shared_lock lock;

    return shared_lock(config->bpf_dir, &lock, error) ?: unload(config, out, error);
}

static bool is_up_to_date(const struct config *config, const struct shared *shared, const struct plan *plan)
{
    return shared->info.fingerprint == plan_fingerprint(plan) &&
           shared->info.capacity == config->shared_max_containers && shared_has_our_programs(shared);
}

static int check_replacement(const char *bpf_dir, const struct shared *old, const struct plan *plan, bool may_replace,
                             struct error *error)
{
    SCOPED_ARENA(scratch);

    if (old->info.fingerprint != plan_fingerprint(plan) && !same(old->info.profile, plan->profile) && !may_replace)
        return fail(error,
                    "the shared backend is already loaded with other events, for profile \"%s\"; --replace loads "
                    "these for the containers that start from now on",
                    old->info.profile);
    if (shared_container_count(old) && shared_retired_dirs(&scratch, bpf_dir).count >= MOST_RETIRED)
        return fail(
            error,
            "the shared backend cannot be replaced again: %d earlier loads, which is the limit, still count %zu "
            "containers; restart those containers, or end their "
            "runs with \"oci-perf shared stop\"",
            MOST_RETIRED, shared_count_on_retired(bpf_dir));
    return 0;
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

const char *shared_describe_pmu_use(struct machine *machine, const char *bpf_dir, const struct plan *plan)
{
    event_references events = opened_events(machine->arena, plan);
    pmu_list cores = pmu_cores(machine);

    if (!cores.count || !shared_holds_hardware(bpf_dir))
        return "It takes no hardware counter, so your own \"perf stat\" is as it was.";
    return arena_printf(machine->arena,
                        "It holds hardware counters on every CPU, and leaves %u of the %u general ones for your own\n"
                        "\"perf stat\" and for rootless containers. What does not fit there is scaled, or not counted.",
                        capacity_left(cores.items[0], events.items, events.count), capacity_general(cores.items[0]));
}

/* `old` is the instance that has just been replaced, or NULL. */
static void warn_of_multiplexing(struct machine *machine, const char *bpf_dir, const struct shared *old,
                                 const struct plan *plan)
{
    event_references events = opened_events(machine->arena, plan);

    if (!capacity_fits(machine, events.items, events.count))
        log_warning("profile \"%s\" has more events than the PMU has counters: counts will be estimates, and a short "
                    "container may miss some",
                    plan->profile);
    if (old && old->info.fingerprint != plan_fingerprint(plan) && shared_holds_hardware(bpf_dir) &&
        shared_holds_hardware(shared_retired_dir(machine->arena, bpf_dir, old->info.instance)))
        log_warning("the earlier load keeps its hardware counters until its containers have ended. If the PMU cannot "
                    "hold both sets, counts are estimates meanwhile. \"oci-perf shared stop\" ends those runs at once, "
                    "and \"oci-perf "
                    "adopt --all\" after the next start counts the containers anew");
}

static bool is_attribution_up_to_date(const struct config *config)
{
    return config->attribution == CHOICE_NO ? !attribution_is_loaded(config->bpf_dir)
                                            : attribution_has_our_programs(config->bpf_dir);
}

/* Attribution has programs of its own, so loading or unloading it does not interrupt the counts. */
static int update_attribution(const struct config *config, struct error *error)
{
    if (config->attribution == CHOICE_NO)
        attribution_unload(config->bpf_dir);
    if (is_attribution_up_to_date(config) || attribution_load(config, error) == 0)
        return 0;
    error_add_context(error, "the shared backend is loaded, but without attribution");
    if (config->attribution == CHOICE_YES)
        return -1;
    log_warning("%s", error->message);
    return 0;
}

/* Without a file, the defaults stand for the usual file, which may be written later. */
static const char *config_file(struct arena *arena, const struct config *config)
{
    return config->path ?: config_defaults(arena, &(struct config){0});
}

/* The caller holds the lock. `old` is the instance that is loaded, or NULL. */
static int load(struct machine *machine, const struct config *config, const struct plan *plan, const struct shared *old,
                bool may_replace, struct error *error)
{
    if (!old || !is_up_to_date(config, old, plan)) {
        if ((old && check_replacement(config->bpf_dir, old, plan, may_replace, error) < 0) ||
            shared_load(machine->arena, plan, config, old, error) < 0)
            return -1;
        warn_of_multiplexing(machine, config->bpf_dir, old, plan);
    }
    mark_write(config->bpf_dir, CONFIG_MARK, config_file(machine->arena, config));
    return update_attribution(config, error);
}

int shared_start(struct machine *machine, const struct config *config, const struct plan *plan, bool may_replace,
                 struct text *out, struct error *error)
{
    CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;
    CLEANUP(shared_unlock) struct shared_lock lock = {.dir = -1};
    const char *obstacle = shared_obstacle(machine->arena, config->bpf_dir);

    if (plan_check_valid(plan, error) < 0)
        return -1;
    if (obstacle)
        return fail(error, "%s", obstacle);
    if (shared_lock(config->bpf_dir, &lock, error) < 0)
        return -1;

    enum shared_result found = shared_open(&shared, config->bpf_dir, error);
    const struct shared *old = found == SHARED_OK ? &shared : NULL;
    if (found == SHARED_FAILED)
        return -1;
    if (!old && shared_layouts(machine->arena, config->bpf_dir).count && unload(config, out, error) < 0)
        return -1;

    bool keeps_old = old && is_up_to_date(config, old, plan);
    int result = load(machine, config, plan, old, may_replace, error);
    shared_unlock(&lock);
    if (keeps_old)
        shared_restart_counters(config, old, plan);
    return result;
}

/* The agent of a DaemonSet has a version and a configuration of its own, even if that has the usual path. */
static bool is_loaded_with(struct arena *arena, const struct config *config)
{
    const char *file = mark_read(arena, config->bpf_dir, CONFIG_MARK);

    return (!file || same(file, config_file(arena, config))) && access(shared_agent_mark(arena, config), F_OK) < 0;
}

int shared_reload(struct machine *machine, const struct config *wanted, struct error *error)
{
    CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;
    struct config applied = *wanted, *config = &applied;
    struct profile profile;
    struct plan plan;

    if (!config_is_understood(config) || shared_open(&shared, config->bpf_dir, error) != SHARED_OK ||
        !is_loaded_with(machine->arena, config))
        return 0;
    if (config_profile(machine->arena, config, shared.info.profile, &profile, error) < 0 ||
        plan_build(machine, &profile, config->max_events, &plan, error) < 0 || plan_check_valid(&plan, error) < 0)
        return -1;

    /* Unloading it would take their tables from the containers that have them. */
    if (config->attribution == CHOICE_NO && attribution_is_in_use(config->bpf_dir))
        applied.attribution = CHOICE_AUTO;

    bool is_current = is_up_to_date(config, &shared, &plan);
    if (is_current && is_attribution_up_to_date(config))
        return 0;

    /* Whoever holds the lock is loading or unloading the backend. */
    SCOPED_FD lock = shared_try_lock(config->bpf_dir);
    if (lock < 0 || !shared_is_in_place(&shared, config->bpf_dir))
        return 0;
    if (load(machine, config, &plan, &shared, false, error) < 0)
        return -1;
    return !is_current || is_attribution_up_to_date(config);
}
