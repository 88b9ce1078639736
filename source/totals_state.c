#include "source/totals_state.h"

struct totals_state *totals_state_new(struct source *source)
{
    struct totals_state *state = NEW(source->arena, struct totals_state, 1);

    state->sampling.notifications = -1;
    state->run_totals = run_totals_new();
    source->state = state;
    return state;
}

static void put_cgroup(struct json_writer *writer, const char *key, const struct cgroup *cgroup)
{
    put_object(writer, key);
    if (cgroup->directory) {
        put_string(writer, "directory", cgroup->directory);
        put_u64(writer, "hierarchy", cgroup->hierarchy);
        put_u64(writer, "id", cgroup->id);
    }
    end_object(writer);
}

static struct cgroup get_cgroup(const struct json *saved)
{
    unsigned hierarchy = (unsigned)json_get_u64(saved, "hierarchy");

    return (struct cgroup){.path = "",
                           .directory = json_get_string(saved, "directory"),
                           .version = hierarchy ? 1 : 2,
                           .id = json_get_u64(saved, "id"),
                           .hierarchy = hierarchy};
}

static const struct json_field ancestor_fields[] = {
    FIELD(ancestor_limit, "kind", kind, ALWAYS),
    FIELD(ancestor_limit, "levels_up", levels_up, ALWAYS),
    FIELD(ancestor_limit, "is_containers_own", is_containers_own, ALWAYS),
    FIELD(ancestor_limit, "period_ns", limit.period_ns, ALWAYS),
    FIELD(ancestor_limit, "first_hits", first_hits, ALWAYS),
    FIELD(ancestor_limit, "hits", hits, ALWAYS),
    {0},
};

static const struct json_field state_fields[] = {
    FIELD(totals_state, "token", run.token, ALWAYS),
    FIELD(totals_state, "throttling_covers_ancestors", tree.throttling_covers_ancestors, ALWAYS),
    FIELD(totals_state, "cpus", tree.cpus, ALWAYS),
    FIELD(totals_state, "disk_coverage", disks.coverage, ALWAYS),
    FIELD(totals_state, "is_runtimes_process", is_runtimes_process, ALWAYS),
    {0},
};

static void put_ancestor(struct json_writer *writer, const struct ancestor_limit *ancestor)
{
    put_object(writer, NULL);
    put_fields(writer, ancestor_fields, ancestor);
    put_cgroup(writer, "cgroup", &ancestor->cgroup);
    put_double(writer, "limit", ancestor->limit.value, 17);
    end_object(writer);
}

static struct ancestor_limit get_ancestor(const struct json *saved)
{
    struct ancestor_limit ancestor = {.cgroup = get_cgroup(json_get(saved, "cgroup")), .limit = {true, .value = 0}};

    get_fields(NULL, saved, ancestor_fields, &ancestor);
    json_double(json_get(saved, "limit"), &ancestor.limit.value);
    ancestor.kind = MIN(ancestor.kind, LIMIT_KINDS - 1);
    ancestor.hits = MAX(ancestor.hits, ancestor.first_hits);
    return ancestor;
}

/* A run state without "ancestors" has only the tightest limits, and "limiter" where throttling needs the ancestor's. */
static void migrate_ancestors(struct arena *arena, const struct json *saved, struct tree *tree)
{
    const struct limits above = limits_get(json_get(saved, "limits_above"));
    uint64_t throttled_ns = json_get_u64(saved, "limiter_baseline_ns");
    const struct ancestor_limit holders[] = {{LIMIT_CPU,
                                              get_cgroup(json_get(saved, "cpu_holder")),
                                              0,
                                              !above.cpus_inherited,
                                              {.value = above.cpus},
                                              throttled_ns,
                                              .hits = throttled_ns},
                                             {LIMIT_MEMORY, get_cgroup(json_get(saved, "memory_holder")), 0,
                                              !above.memory_inherited, .limit.value = (double)above.memory_bytes}};

    for (size_t i = 0; i < LENGTH(holders); i++)
        if (holders[i].cgroup.directory)
            *PUSH(arena, &tree->ancestors) = holders[i];
    tree->throttling_covers_ancestors = !get_cgroup(json_get(saved, "limiter")).directory;
    tree->cpus = UINT16_MAX;
}

/* Nothing before `watch`: a run whose hook died by then has no totals. */
void totals_state_save(const struct source *source, struct json_writer *writer)
{
    const struct totals_state *state = source->state;

    if (!state->is_watched)
        return;
    put_fields(writer, state_fields, state);
    put_array(writer, "cgroups");
    for (size_t i = 0; i < CONTROLLER_COUNT; i++)
        put_cgroup(writer, NULL, &state->controllers.of[i]);
    end_array(writer);
    put_array(writer, "ancestors");
    each (ancestor, state->tree.ancestors)
        put_ancestor(writer, ancestor);
    end_array(writer);
    put_array(writer, "stacked_majors");
    for (size_t i = 0; i < LENGTH(state->disks.stacked.majors); i++)
        put_u64(writer, NULL, state->disks.stacked.majors[i]);
    end_array(writer);
    if (state->cpu_before_ns.is_known)
        put_u64(writer, "cpu_before_ns", state->cpu_before_ns.value);
    limits_put(writer, "limits", &state->limits);
    run_totals_save(&state->run_totals, writer);
}

enum attach_result totals_state_restore(struct source *source, const struct source_target *target,
                                        const struct json *saved)
{
    struct totals_state *state = totals_state_new(source);
    const struct json *cgroup = json_first(json_get(saved, "cgroups")),
                      *major = json_first(json_get(saved, "stacked_majors"));

    if (!cgroup)
        return ATTACH_UNAVAILABLE;
    get_fields(source->arena, saved, state_fields, state);
    state->is_watched = true;
    state->run.cgroup_id = target->cgroup.id;
    for (size_t i = 0; cgroup && i < CONTROLLER_COUNT; i++, cgroup = cgroup->next)
        state->controllers.of[i] = get_cgroup(cgroup);
    json_each (ancestor, json_get(saved, "ancestors"))
        if (get_ancestor(ancestor).cgroup.directory)
            *PUSH(source->arena, &state->tree.ancestors) = get_ancestor(ancestor);
    if (!json_get(saved, "ancestors"))
        migrate_ancestors(source->arena, saved, &state->tree);
    for (size_t i = 0; major && i < LENGTH(state->disks.stacked.majors); i++, major = major->next)
        json_u64(major, &state->disks.stacked.majors[i]);
    state->disks.coverage = MIN(state->disks.coverage, DISKS_NONE_COUNTED);
    state->cpu_before_ns.is_known = json_u64(json_get(saved, "cpu_before_ns"), &state->cpu_before_ns.value);
    state->limits = limits_get(json_get(saved, "limits"));
    state->run_totals = run_totals_restore(saved);
    return ATTACH_OK;
}
