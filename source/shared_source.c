/* A container's account in the maps of the shared backend. It takes no process and no fd. */
#include "base/process.h"
#include "source/pins.h"
#include "source/revival.h"
#include "source/source.h"

#include <linux/magic.h>
#include <sys/stat.h>

struct account {
    const char *bpf_dir;
    uint64_t instance; /* of the load that has it */
    uint64_t token, cpus;
    struct cgroup cgroup;
    /* To tell a load that is gone from one that is out of sight. A run of the first release has neither. */
    uint64_t bpf_device, map_id;
    struct shared_key first; /* its process, in the map of those */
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
    if (cgroup_level(&target->cgroup) > SHARED_DEEPEST)
        return refuse_attach(ATTACH_UNAVAILABLE, error, "the shared backend counts no cgroup more than %d levels deep",
                             SHARED_DEEPEST);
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

static uint64_t device_of(const char *path)
{
    struct stat status;

    return stat(path, &status) < 0 ? 0 : status.st_dev;
}

static enum attach_result attach(struct source *source, const struct source_target *target, struct error *error)
{
    const struct shared *shared = &source->cache->shared;
    const struct shared_run run = source_owner_describe(target);

    revive_pinned_counters(shared, target->config->bpf_dir, target->plan);

    enum shared_result result = shared_register(shared, target->cgroup.id, &run, error);
    if (result != SHARED_OK) {
        note_error(source, error);
        if (result == SHARED_TAKEN)
            return ATTACH_CGROUP_TAKEN;
        return result == SHARED_FULL ? ATTACH_NO_ROOM : ATTACH_UNAVAILABLE;
    }

    const struct account account = {.bpf_dir = target->config->bpf_dir,
                                    .instance = shared->info.instance,
                                    .token = target->token,
                                    .cpus = shared->info.possible_cpus,
                                    .cgroup = target->cgroup,
                                    .bpf_device = device_of(target->config->bpf_dir),
                                    .map_id = map_id(shared->accounts),
                                    .first = {pid_namespace(), (unsigned)target->pid}};
    const struct shared_first first = {.tie = {target->cgroup.id, target->token},
                                       .exec_ns = target->awaits_exec ? 0 : SHARED_EXEC_MISSED};
    if (shared->firsts >= 0)
        map_replace(shared->firsts, &account.first, &first);
    source->state = arena_copy(source->arena, &account, 1, sizeof account);
    source->openings = NEW(source->arena, struct opening, shared->info.events);
    for (size_t i = 0; i < shared->info.events; i++)
        source->openings[i] = (struct opening){shared->info.openings[i].error, shared->info.openings[i].flags};
    if (shared->runs < 0)
        source->note = SHARED_OUTDATED "; " SHARED_OUTDATED_REMEDY;
    else if (shared->firsts < 0)
        source->note = SHARED_LIMITED "; " SHARED_OUTDATED_REMEDY;
    return ATTACH_OK;
}

static bool find_first_process(const struct source *source, struct shared_first *first)
{
    const struct account *account = source->state;
    const struct shared *shared = &source->cache->shared;

    return shared->firsts >= 0 && map_lookup(shared->firsts, &account->first, first) &&
           first->tie.token == account->token;
}

/* The program knows best: the cgroup may be out of this process's sight, or have a new tenant. */
static bool has_emptied(struct source *source)
{
    const struct account *account = source->state;
    struct shared_first first = {0};
    struct shared_run run;

    if (find_load(source) != SHARED_OK)
        return true; /* nothing more is counted, as far as this process can read */
    if (!shared_find_run(&source->cache->shared, account->cgroup.id, &run) || run.token != account->token)
        return cgroup_is_empty(&account->cgroup);
    if (run.occupancy != SHARED_OCCUPIED)
        return true;
    /* Recent kernels tell the program only at a dead task's last switch, which can come after the cgroup's removal. */
    return find_first_process(source, &first) && first.has_exited && cgroup_is_empty(&account->cgroup);
}

static bool is_empty(struct source *source)
{
    if (!has_emptied(source))
        return false;
    source->cache->is_flushed = false; /* its last process may have run since the flush */
    return true;
}

/* For a load that is not where the run says. */
static bool is_known_to_be_gone(const struct account *account)
{
    struct ancestor nearest;

    if (map_is_gone((uint32_t)account->map_id))
        return true;
    if (!nearest_ancestor(account->bpf_dir, &nearest) || nearest.file_system != BPF_FS_MAGIC)
        return false;
    return !account->bpf_device || nearest.device == account->bpf_device;
}

static void read_first_process(struct source *source)
{
    struct shared_first first = {0};

    if (!find_first_process(source, &first))
        return;
    if (first.has_exited)
        source->exit = exit_state_of((int)first.wait_status);
    if (!first.exec_ns || first.exec_ns == SHARED_EXEC_MISSED)
        return;
    source->exec_ns = first.exec_ns;
    for (size_t i = 0; i < source->tallies.count; i++) {
        struct tally *tally = &source->tallies.items[i];
        struct shared_sum sum = first.at_exec[i];

        tally->setup =
            setup_of_reading((struct reading){sum.value, sum.enabled_ns, excess(sum.enabled_ns, sum.waiting_ns)});
        if (!tally->setup.is_known)
            tally->setup = setup_by_time(&tally->count, sum.enabled_ns);
    }
}

static enum read_result read_account(struct source *source)
{
    const struct account *account = source->state;
    struct source_cache *cache = source->cache;
    enum shared_result result = find_load(source);

    if (result == SHARED_ABSENT && is_known_to_be_gone(account))
        return READ_LOST;
    if (result != SHARED_OK)
        return READ_OUT_OF_REACH;
    if (!cache->is_flushed)
        cache->flush_failed = !shared_flush(&cache->shared);
    cache->is_flushed = true;
    if (cache->flush_failed)
        source->gap = "what the container did since it last came on to a CPU could not be read";
    /* One that was attached in this process has not been given its tallies by `restore`. */
    while (source->tallies.count < cache->shared.info.counters)
        tally_add(source->arena, &source->tallies, account->cpus);
    result = shared_read(&cache->shared, account->cgroup.id, account->token, source->tallies, &source->last_active_ns);
    if (result != SHARED_OK)
        return result == SHARED_ABSENT ? READ_LOST : READ_OUT_OF_REACH;
    read_first_process(source);
    return READ_OK;
}

static void save(const struct source *source, struct json_writer *writer)
{
    const struct account *account = source->state;

    put_string(writer, "bpf_dir", account->bpf_dir);
    put_u64(writer, "instance", account->instance);
    put_u64(writer, "token", account->token);
    put_u64(writer, "cpus", account->cpus);
    put_u64(writer, "bpf_device", account->bpf_device);
    put_u64(writer, "map_id", account->map_id);
    put_array(writer, "tallies");
    each (tally, source->tallies)
        tally_save(tally, writer);
    end_array(writer);
}

static int restore(struct source *source, const struct source_target *target, const struct json *state,
                   size_t tally_count, struct error *error)
{
    const struct account account = {json_get_string(state, "bpf_dir"),
                                    json_get_u64(state, "instance"),
                                    json_get_u64(state, "token"),
                                    MIN(json_get_u64(state, "cpus"), LARGEST_CPU + 1),
                                    target->cgroup,
                                    json_get_u64(state, "bpf_device"),
                                    json_get_u64(state, "map_id"),
                                    {json_get_u64(state, "pid_namespace"), json_get_u64(state, "pid")}};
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

    if (find_load(source) != SHARED_OK)
        return;
    shared_untie(source->cache->shared.firsts, account->first, account->token);
    shared_unregister(&source->cache->shared, account->cgroup.id, account->token);
}

static void collect(const struct config *config, abandoned_test *is_abandoned, void *context)
{
    SCOPED_ARENA(scratch);
    CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;
    struct error error;

    if (shared_open(&shared, config->bpf_dir, &error) != SHARED_OK)
        return;

    cgroup_id_list ids = shared_list(&scratch, &shared, shared.runs);
    struct shared_run *runs = NEW(&scratch, struct shared_run, ids.count);
    for (size_t i = 0; i < ids.count; i++)
        shared_find_run(&shared, ids.items[i], &runs[i]);
    for (size_t i = 0; i < ids.count; i++) {
        const struct shared_run *run = &runs[i];

        if (source_owner_is_gone(run, is_abandoned, context))
            shared_unregister(&shared, ids.items[i], run->token);
    }
    shared_collect_untied(&shared, shared.firsts);
    shared_collect_untied(&shared, shared.endings);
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
    .collect = collect,
};
