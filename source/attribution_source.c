/* A container's account in the maps of attribution. Whatever goes wrong here costs the run nothing but that. */
#include "bpf/pins.h"
#include "source/source.h"

#include <errno.h>

struct attribution_state {
    const char *bpf_dir;
    struct shared_tie run;
    struct shared_run owner; /* not restored */
    bool names_neighbours;
    const char *refusal; /* why it has no account, or NULL */
    bool has_keeper;
    struct arena reading; /* a keeper's: it reads again and again, and must not grow */
};

/* Opens the maps once for all the runs of one load. */
static const struct attribution_maps *find_maps(struct source *source)
{
    const struct attribution_state *state = source->state;
    struct source_cache *cache = source->cache;

    if (!same(cache->attribution_dir, state->bpf_dir)) {
        attribution_close(&cache->attribution);
        cache->attribution_dir = arena_strdup(&cache->arena, state->bpf_dir);
        cache->is_attribution_flushed = false;
        attribution_open(&cache->attribution, state->bpf_dir);
    }
    return cache->attribution.accounts >= 0 ? &cache->attribution : NULL;
}

static const char *open_account(struct source *source, const struct source_target *target)
{
    const struct attribution_state *state = source->state;

    if (target->config->rootless)
        return "it needs BPF, and so root";
    if (target->cgroup_problem || !target->cgroup.directory)
        return "it needs a cgroup of the container's own";
    if (target->cgroup.version != 2)
        return "it needs perf_event on cgroup v2, and here that is on v1";
    if (cgroup_level(&target->cgroup) > ATTRIBUTION_DEEPEST)
        return arena_printf(source->arena, "it follows no container more than %d cgroups deep", ATTRIBUTION_DEEPEST);

    const struct attribution_maps *maps = find_maps(source);
    if (!maps)
        return "its BPF program is not loaded; \"oci-perf shared start\" loads it, and so does --attribution";
    attribution_name(maps, target->cgroup.id, state->names_neighbours ? target->container : NULL);
    if (attribution_register(maps, target->cgroup.id, &state->owner))
        return NULL;
    if (errno == E2BIG)
        return "its maps are full; run \"oci-perf sweep\", or raise \"shared_max_containers\" and load it again";
    return arena_printf(source->arena, "the container cannot be added to its maps: %s", strerror(errno));
}

static enum attach_result attach(struct source *source, const struct source_target *target, struct error *error)
{
    if (!target->config->attribution)
        return refuse_attach(ATTACH_UNAVAILABLE, error, "attribution is not asked for");

    struct attribution_state *state = NEW(source->arena, struct attribution_state, 1);
    source->state = state;
    state->bpf_dir = target->config->attribution_dir ?: target->config->bpf_dir;
    state->run = (struct shared_tie){target->cgroup.id, target->token};
    state->owner = source_owner_describe(target);
    state->names_neighbours =
        config_allows_naming(target->config, container_is_in_kubernetes(target->container, target->cgroup.path));
    state->has_keeper = target->backend->type->needs_keeper;
    state->refusal = open_account(source, target);
    source->uses_bpf = !state->refusal;
    return ATTACH_OK;
}

static void set_missing(struct source *source, enum status status, const char *reason)
{
    source->attribution = (struct attribution){.is_wanted = true, .status = status, .reason = reason};
}

static enum read_result read_account(struct source *source)
{
    struct attribution_state *state = source->state;
    const struct attribution_maps *maps = state->refusal ? NULL : find_maps(source);
    struct source_cache *cache = source->cache;

    arena_free(&state->reading);
    if (!maps) {
        set_missing(source, STATUS_UNSUPPORTED,
                    state->refusal ?: "its BPF program was unloaded, or is out of this process's sight");
        return READ_OK;
    }
    if (state->has_keeper || !cache->is_attribution_flushed)
        cache->is_attribution_flushed = attribution_flush(maps);
    if (attribution_read(state->has_keeper ? &state->reading : source->arena, maps, state->run, state->names_neighbours,
                         &source->attribution))
        return READ_OK;
    if (errno == EPERM)
        set_missing(
            source, STATUS_DENIED,
            "before Linux 5.19 a keeper, which has no privilege, may not read BPF maps; use the shared backend");
    else
        set_missing(source, STATUS_INVALID, "its BPF program was loaded anew while the container ran");
    return READ_OK;
}

static void reset(struct source *source)
{
    struct attribution_state *state = source->state;
    const struct attribution_maps *maps = state->refusal ? NULL : find_maps(source);

    if (maps && !attribution_register(maps, state->run.cgroup_id, &state->owner))
        state->refusal = "its account could not be started anew";
}

static void save(const struct source *source, struct json_writer *writer)
{
    const struct attribution_state *state = source->state;

    put_object(writer, source->type->name);
    put_string(writer, "bpf_dir", state->bpf_dir);
    put_u64(writer, "token", state->run.token);
    put_bool(writer, "names_neighbours", state->names_neighbours);
    put_string(writer, "refusal", state->refusal);
    end_object(writer);
}

static int restore(struct source *source, const struct source_target *target, const struct json *saved,
                   size_t tally_count, struct error *error)
{
    const struct attribution_state state = {.bpf_dir = json_get_string(saved, "bpf_dir"),
                                            .run = {target->cgroup.id, json_get_u64(saved, "token")},
                                            .names_neighbours = json_get_bool(saved, "names_neighbours"),
                                            .refusal = json_get_string(saved, "refusal")};

    (void)tally_count;
    if (!state.bpf_dir)
        return fail(error, "its state is damaged");
    source->state = arena_copy(source->arena, &state, 1, sizeof state);
    return 0;
}

static void detach(struct source *source)
{
    struct attribution_state *state = source->state;
    const struct attribution_maps *maps = state->refusal ? NULL : find_maps(source);

    if (maps)
        attribution_unregister(maps, state->run.cgroup_id, state->run.token);
    /* A report may still point to the last reading. */
    arena_adopt(source->arena, &state->reading);
}

static void collect(const struct config *config, abandoned_test *is_abandoned, void *context)
{
    SCOPED_ARENA(scratch);
    CLEANUP(attribution_close) struct attribution_maps maps;
    struct attribution_account account;

    if (!attribution_open(&maps, config->bpf_dir))
        return;

    struct map_keys listed = map_list(&scratch, maps.accounts, sizeof(uint64_t), maps.info.capacity);
    const uint64_t *ids = listed.items;
    struct shared_run *owners = NEW(&scratch, struct shared_run, listed.count);
    for (size_t i = 0; i < listed.count; i++)
        if (map_lookup(maps.accounts, &ids[i], &account))
            owners[i] = account.owner;
    for (size_t i = 0; i < listed.count; i++)
        if (source_owner_is_gone(&owners[i], is_abandoned, context))
            attribution_unregister(&maps, ids[i], owners[i].token);
}

const struct source_type attribution_source = {
    .name = "attribution",
    .attach = attach,
    .read = read_account,
    .reset = reset,
    .save = save,
    .restore = restore,
    .detach = detach,
    .collect = collect,
};
