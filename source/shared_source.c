/* A container's account in the maps of the shared backend. It takes no process and no fd. */
#include "source/source.h"

struct account {
    const char *bpf_dir;
    uint64_t instance; /* of the load that has it */
    uint64_t token, cpus;
    struct cgroup cgroup;
};

static void open_maps(struct source_cache *cache, const char *bpf_dir, struct error *error)
{
    shared_close(&cache->shared);
    cache->shared_dir = arena_strdup(&cache->arena, bpf_dir);
    cache->shared_result = shared_open(&cache->shared, bpf_dir, error);
    cache->is_flushed = false;
}

/* Opens the maps once for all the runs of one load. */
static enum shared_result find_load(struct source *source)
{
    const struct account *account = source->state;
    struct source_cache *cache = source->cache;
    bool may_be_newer = account->instance > cache->shared.info.instance;
    struct error error;

    if (may_be_newer || !same(cache->shared_dir, account->bpf_dir))
        open_maps(cache, account->bpf_dir, &error);
    if (cache->shared_result == SHARED_OK && cache->shared.info.instance != account->instance)
        return SHARED_ABSENT;
    return cache->shared_result;
}

static void note_error(struct source *source, const struct error *error)
{
    source->note = arena_strdup(source->arena, error->message);
}

static enum attach_result prepare(struct source *source, const struct source_target *target, struct error *error)
{
    const struct shared_info *info = &source->cache->shared.info;

    if (target->cgroup_problem)
        return refuse_attach(ATTACH_UNAVAILABLE, error, "%s", target->cgroup_problem);
    if (target->cgroup.version != 2)
        return refuse_attach(ATTACH_UNAVAILABLE, error,
                             "the shared backend needs perf_event on cgroup v2, and here it is on v1");
    open_maps(source->cache, target->config->bpf_dir, error);
    if (source->cache->shared_result == SHARED_FAILED)
        note_error(source, error);
    if (source->cache->shared_result != SHARED_OK)
        return ATTACH_UNAVAILABLE;
    if (info->fingerprint != plan_fingerprint(target->plan) || info->events != target->plan->events.count)
        return refuse_attach(ATTACH_UNAVAILABLE, error,
                             "the shared backend is loaded with other events, those of profile \"%s\" at the time",
                             info->profile);
    return ATTACH_OK;
}

static enum attach_result attach(struct source *source, const struct source_target *target, struct error *error)
{
    const struct shared *shared = &source->cache->shared;
    const struct account account = {target->config->bpf_dir, shared->info.instance, target->token,
                                    shared->info.possible_cpus, target->cgroup};
    enum shared_result result = shared_register(shared, account.cgroup.id, account.token, error);

    if (result != SHARED_OK) {
        note_error(source, error);
        return result == SHARED_TAKEN ? ATTACH_CGROUP_TAKEN : ATTACH_UNAVAILABLE;
    }
    source->state = arena_copy(source->arena, &account, 1, sizeof account);
    source->openings = NEW(source->arena, struct opening, shared->info.events);
    for (size_t i = 0; i < shared->info.events; i++)
        source->openings[i] = (struct opening){shared->info.openings[i].error, shared->info.openings[i].flags};
    return ATTACH_OK;
}

static bool is_empty(struct source *source)
{
    const struct account *account = source->state;

    if (!cgroup_is_empty(&account->cgroup))
        return false;
    source->cache->is_flushed = false; /* its last process may have run since the flush */
    return true;
}

static enum read_result read_account(struct source *source)
{
    const struct account *account = source->state;
    struct source_cache *cache = source->cache;
    enum shared_result result = find_load(source);

    if (result == SHARED_OK) {
        if (!cache->is_flushed)
            shared_flush(&cache->shared);
        cache->is_flushed = true;
        result =
            shared_read(&cache->shared, account->cgroup.id, account->token, source->tallies, &source->last_active_ns);
    }
    if (result == SHARED_OK)
        return READ_OK;
    return result == SHARED_ABSENT ? READ_LOST : READ_OUT_OF_REACH;
}

static void save(const struct source *source, struct json_writer *writer)
{
    const struct account *account = source->state;

    put_string(writer, "bpf_dir", account->bpf_dir);
    put_u64(writer, "instance", account->instance);
    put_u64(writer, "token", account->token);
    put_u64(writer, "cpus", account->cpus);
    put_array(writer, "tallies");
    each (tally, source->tallies)
        tally_save(tally, writer);
    end_array(writer);
}

static int restore(struct source *source, const struct source_target *target, const struct json *state,
                   size_t tally_count, struct error *error)
{
    const struct account account = {json_get_string(state, "bpf_dir"), json_get_u64(state, "instance"),
                                    json_get_u64(state, "token"), MIN(json_get_u64(state, "cpus"), LARGEST_CPU + 1),
                                    target->cgroup};
    const struct json *saved = json_first(json_get(state, "tallies"));

    if (!account.bpf_dir || !account.cgroup.directory || tally_count > SHARED_MOST_COUNTERS)
        return fail(error, "its state is damaged");
    source->state = arena_copy(source->arena, &account, 1, sizeof account);
    for (size_t i = 0; i < tally_count; i++) {
        tally_restore(tally_add(source->arena, &source->tallies, account.cpus), saved);
        saved = saved ? saved->next : NULL;
    }
    return 0;
}

static void detach(struct source *source)
{
    const struct account *account = source->state;

    if (find_load(source) == SHARED_OK)
        shared_unregister(&source->cache->shared, account->cgroup.id, account->token);
}

const struct source_type shared_source = {
    .name = "shared",
    .covers_cgroup = true,
    .lost_reason = "the shared backend was unloaded or replaced; the counts are those last saved",
    .prepare = prepare,
    .attach = attach,
    .is_empty = is_empty,
    .read = read_account,
    .save = save,
    .restore = restore,
    .detach = detach,
};
