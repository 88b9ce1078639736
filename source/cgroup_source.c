/* The cgroup backend: one perf fd for each event and CPU, on a cgroup or on the whole machine. */
#include "base/file.h"
#include "counters/counters.h"
#include "source/exec_split.h"
#include "source/source.h"

#include <errno.h>

struct cgroup_state {
    struct counters counters;
    struct exec_split split;
    ranges online;
    int directory, cgroup_version;
};

static enum attach_result prepare(struct source *source, const struct source_target *target, struct error *error)
{
    if (target->cgroup_problem) {
        /* A rootless container often has no cgroup of its own. For root that is a mistake, and worth telling. */
        bool is_mistake = !target->config->rootless && cgroups_have_perf_event();

        return refuse_attach(is_mistake ? ATTACH_FAILED : ATTACH_UNAVAILABLE, error, "%s", target->cgroup_problem);
    }
    source->fds = MAX(counters_fds_on_cgroup(target->plan, target->online.count), 1);
    return ATTACH_OK;
}

static enum attach_result open_counters(struct source *source, const struct source_target *target,
                                        struct target counted, struct error *error)
{
    struct cgroup_state *state = NEW(source->arena, struct cgroup_state, 1);

    source->state = state;
    state->split = EXEC_SPLIT_NONE;
    state->directory = -1;
    state->online = target->online;
    state->cgroup_version = target->cgroup.version;
    if (counters_open(source->arena, target->plan, counted, &state->counters, error) < 0)
        return ATTACH_FAILED;
    source_take_counters(source, target, &state->counters);
    source->counts->includes_idle_time = counted.kind == TARGET_MACHINE || target->cgroup.id == ROOT_CGROUP_ID;
    return ATTACH_OK;
}

/* When no event has opened, the fault may lie with the cgroup and not with the events. */
static enum attach_result check_cgroup(const struct source_target *target, struct target counted, struct error *error)
{
    int refusal = target_refusal(counted, target->online.items[0]);

    if (!refusal)
        return ATTACH_OK;
    if (refusal == ENOENT)
        return refuse_attach(ATTACH_UNAVAILABLE, error,
                             "the kernel finds no perf_event controller in %s; enable any controller in the root's "
                             "cgroup.subtree_control, or set \"backend\" to \"task\"",
                             target->cgroup.directory);

    SCOPED_ARENA(scratch);
    const char *reason;
    open_result_status(&scratch, &(struct event){0}, (struct open_result){.error = refusal}, &reason);
    return refuse_attach(ATTACH_UNAVAILABLE, error, "no event of profile \"%s\" can be counted: %s",
                         target->plan->profile, reason);
}

static enum attach_result attach_to_cgroup(struct source *source, const struct source_target *target,
                                           struct error *error)
{
    SCOPED_FD directory = cgroup_open(&target->cgroup, error);
    const struct target counted = {.kind = TARGET_CGROUP, .cgroup_fd = directory};

    if (directory < 0)
        return ATTACH_FAILED;

    enum attach_result result = open_counters(source, target, counted, error);
    if (result == ATTACH_OK && !source->counts->tallies.count)
        result = check_cgroup(target, counted, error);
    if (result != ATTACH_OK)
        return result;

    struct cgroup_state *state = source->state;
    if (target->awaits_exec)
        exec_split_open(source->arena, target, &state->counters, &state->split);
    if (state->split.recorder >= 0)
        time_inflation_init(source->arena, target->plan, &state->counters, &state->split.inflation);
    source_add_waker(source, state->split.recorder);
    state->directory = fd_take(&directory);
    source_add_directory(source, &state->directory);
    return ATTACH_OK;
}

static enum attach_result attach_to_machine(struct source *source, const struct source_target *target,
                                            struct error *error)
{
    return open_counters(source, target, (struct target){.kind = TARGET_MACHINE}, error);
}

static void watch(struct source *source)
{
    struct cgroup_state *state = source->state;

    if (state->split.recorder >= 0)
        time_inflation_open_clock(source->arena, &state->split.inflation, state->directory, state->online);
    if (source->cache->hotplug.fd < 0)
        hotplug_watch(&source->cache->hotplug, state->online);
}

static void drain(struct source *source)
{
    struct cgroup_state *state = source->state;

    exec_split_drain(&state->split, &state->counters, source);
}

static bool is_empty(struct source *source)
{
    const struct cgroup_state *state = source->state;

    return !cgroup_is_populated(state->directory, state->cgroup_version);
}

static enum read_result read_counters(struct source *source)
{
    struct cgroup_state *state = source->state;

    exec_split_read(&state->split, &state->counters);
    source->counts->gap = hotplug_gap(&source->cache->hotplug);
    return READ_OK;
}

static void detach(struct source *source)
{
    struct cgroup_state *state = source->state;

    exec_split_close(&state->split);
    counters_close(&state->counters);
    fd_close(&state->directory);
}

const struct source_type cgroup_source = {
    .name = "cgroup",
    .needs_keeper = true,
    .covers_cgroup = true,
    .prepare = prepare,
    .attach = attach_to_cgroup,
    .watch = watch,
    .drain = drain,
    .is_empty = is_empty,
    .read = read_counters,
    .emit = source_emit_events,
    .detach = detach,
};

/* perf calls the whole machine a cgroup without a name. */
const struct source_type machine_source = {
    .name = "cgroup",
    .needs_keeper = true,
    .prepare = prepare,
    .attach = attach_to_machine,
    .watch = watch,
    .is_empty = is_empty,
    .read = read_counters,
    .emit = source_emit_events,
    .detach = detach,
};
