/* The shared backend as a source: a container's entries in the pinned BPF maps. It needs no process and no fd. */
#include "base/process.h"
#include "bpf/final_totals.h"
#include "bpf/history_maps.h"
#include "bpf/pinned_restart.h"
#include "bpf/pins.h"
#include "bpf/samples.h"
#include "bpf/shared_instances.h"
#include "bpf/shared_match.h"
#include "oci/commands.h"
#include "source/source.h"

#include <linux/magic.h>
#include <signal.h>
#include <sys/stat.h>

struct shared_state {
    const char *bpf_dir;
    uint64_t instance; /* the loaded instance of the backend that counts this run */
    struct shared_run_id run;
    uint64_t cpus;
    struct cgroup cgroup;
    /* These tell an instance that is gone from one that this process cannot see. */
    uint64_t bpf_device, map_id;
    struct shared_key first; /* the key of the first process in the `firsts` map */
    indexes counters;        /* for each tally, the index of the instance's counter */
    bool is_whole;           /* the run uses all of the instance's counters */
    bool sees_failed_start;  /* the first process was the runtime's, and the instance sees its exec */
    struct exit_state exit;
};

static const struct json_field state_fields[] = {
    FIELD(shared_state, "bpf_dir", bpf_dir, ALWAYS),
    FIELD(shared_state, "instance", instance, ALWAYS),
    FIELD(shared_state, "token", run.token, ALWAYS),
    FIELD(shared_state, "cpus", cpus, ALWAYS),
    FIELD(shared_state, "bpf_device", bpf_device, ALWAYS),
    FIELD(shared_state, "map_id", map_id, ALWAYS),
    FIELD(shared_state, "sees_failed_start", sees_failed_start, ALWAYS),
    {0},
};

/* Opens the instance that is pinned in `directory` as `cache->instance`. Unless `instance` is 0, it must have that id.
 */
static enum shared_result open_pinned(struct source_cache *cache, const char *bpf_dir, const char *directory,
                                      uint64_t instance, struct error *error)
{
    struct shared shared;
    enum shared_result result = shared_open(&shared, directory, error);

    if (result != SHARED_OK)
        return result;
    if (instance && shared.info.instance != instance) {
        shared_close(&shared);
        return SHARED_ABSENT;
    }
    cache->instance = NEW(&cache->arena, struct open_instance, 1);
    *cache->instance = (struct open_instance){arena_strdup(&cache->arena, bpf_dir), .shared = shared};
    *PUSH(&cache->arena, &cache->instances) = cache->instance;
    return SHARED_OK;
}

/* Sets `cache->instance` to the run's instance. Each instance's maps are opened once for all its runs. */
static enum shared_result find_instance(struct source *source)
{
    SCOPED_ARENA(scratch);
    const struct shared_state *state = source->state;
    struct source_cache *cache = source->cache;
    struct error error;

    cache->instance = NULL;
    each (instance, cache->instances)
        if ((*instance)->shared.info.instance == state->instance && same((*instance)->bpf_dir, state->bpf_dir))
            cache->instance = *instance;
    if (cache->instance)
        return SHARED_OK;

    enum shared_result result = open_pinned(cache, state->bpf_dir, state->bpf_dir, state->instance, &error);
    if (result != SHARED_ABSENT)
        return result;
    return open_pinned(cache, state->bpf_dir, shared_retired_dir(&scratch, state->bpf_dir, state->instance),
                       state->instance, &error);
}

static bool match_plan(const struct source *source, const struct source_target *target, struct shared_match *match)
{
    return (target->may_use_subset ? shared_match_part : shared_match_whole)(source->arena, source_shared_maps(source),
                                                                             target->plan, match);
}

static enum attach_result prepare(struct source *source, const struct source_target *target, struct error *error)
{
    const char *bpf_dir = target->config->bpf_dir;
    struct shared_match match;

    if (target->cgroup_problem)
        return refuse_attach(ATTACH_UNAVAILABLE, error, "%s", target->cgroup_problem);
    if (target->cgroup.version != 2)
        return refuse_attach(ATTACH_UNAVAILABLE, error,
                             "the shared backend needs perf_event on cgroup v2, and here it is on v1");
    if (cgroup_level(&target->cgroup) > SHARED_DEEPEST)
        return refuse_attach(ATTACH_UNAVAILABLE, error, "the shared backend counts no cgroup more than %d levels deep",
                             SHARED_DEEPEST);
    source_cache_close_instances(source->cache);

    enum shared_result result = open_pinned(source->cache, bpf_dir, bpf_dir, 0, error);
    if (result == SHARED_FAILED)
        source->note = arena_strdup(source->arena, error->message);
    if (result != SHARED_OK)
        return ATTACH_UNAVAILABLE;
    if (!match_plan(source, target, &match))
        return refuse_attach(ATTACH_UNAVAILABLE, error,
                             "the shared backend is loaded with other events, those of profile \"%s\" at the time",
                             source_shared_maps(source)->info.profile);
    return ATTACH_OK;
}

static uint64_t device_of(const char *path)
{
    struct stat status;

    return stat(path, &status) < 0 ? 0 : status.st_dev;
}

static enum attach_result register_run(struct source *source, const struct source_target *target, struct error *error)
{
    const struct shared *shared = source_shared_maps(source);
    const struct shared_run run = source_owner_describe(target);
    enum shared_result result = shared_register(shared, target->cgroup.id, &run, error);

    if (result == SHARED_OK && shared_is_in_place(shared, target->config->bpf_dir))
        return ATTACH_OK;
    if (result == SHARED_OK) {
        shared_unregister(shared, target->cgroup.id, target->token);
        return refuse_attach(ATTACH_NO_ROOM, error, "the shared backend was loaded anew just as the container started");
    }
    source->note = arena_strdup(source->arena, error->message);
    if (result == SHARED_TAKEN)
        return ATTACH_CGROUP_TAKEN;
    return result == SHARED_FULL ? ATTACH_NO_ROOM : ATTACH_UNAVAILABLE;
}

static enum attach_result attach(struct source *source, const struct source_target *target, struct error *error)
{
    const struct shared *shared = source_shared_maps(source);
    bool is_whole = shared->info.fingerprint == plan_fingerprint(target->plan);
    struct shared_match match;

    shared_restart_counters(target->config, shared, is_whole ? target->plan : NULL);

    enum attach_result result = register_run(source, target, error);
    if (result != ATTACH_OK)
        return result;
    match_plan(source, target, &match);

    const struct shared_state state = {.bpf_dir = target->config->bpf_dir,
                                       .instance = shared->info.instance,
                                       .run = {target->cgroup.id, target->token},
                                       .cpus = shared->info.possible_cpus,
                                       .cgroup = target->cgroup,
                                       .bpf_device = device_of(target->config->bpf_dir),
                                       .map_id = map_id(shared->accounts),
                                       .first = {pid_namespace(), (unsigned)target->pid},
                                       .counters = match.counters,
                                       .is_whole = is_whole,
                                       .sees_failed_start = target->is_runtimes_process &&
                                                            pin_exists(target->config->bpf_dir, "on_exec")};
    const struct shared_first_process first = {.run_id = state.run,
                                               .exec_ns = target->awaits_exec ? 0 : SHARED_EXEC_MISSED};
    map_replace(shared->firsts, &state.first, &first);
    source->state = arena_copy(source->arena, &state, 1, sizeof state);
    source->counts->open_results = match.open_results;
    source->counts->shared_counters = match.counters;
    return ATTACH_OK;
}

static bool find_first_process(const struct source *source, struct shared_first_process *first)
{
    const struct shared_state *state = source->state;
    const struct shared *shared = source_shared_maps(source);

    return map_lookup(shared->firsts, &state->first, first) && first->run_id.token == state->run.token;
}

/* Trusts the BPF program first: this process may not see the cgroup, or another container may have reused it. */
static bool has_emptied(struct source *source)
{
    const struct shared_state *state = source->state;
    struct shared_first_process first = {0};
    struct shared_run run;

    if (find_instance(source) != SHARED_OK)
        return true; /* nothing more is counted, as far as this process can read */
    if (!shared_find_run(source_shared_maps(source), state->cgroup.id, &run) || run.token != state->run.token)
        return cgroup_is_empty(&state->cgroup);
    if (run.occupancy != SHARED_OCCUPIED)
        return true;
    /* Recent kernels tell the program only at a dead task's last switch, which can come after the cgroup's removal. */
    return find_first_process(source, &first) && first.has_exited && cgroup_is_empty(&state->cgroup);
}

static bool is_empty(struct source *source)
{
    if (!has_emptied(source))
        return false;
    if (source->cache->instance)
        source->cache->instance->is_flushed = false; /* its last process may have run since the flush */
    return true;
}

/* For an instance that is not pinned where the run says. */
static bool is_known_to_be_gone(const struct shared_state *state)
{
    struct ancestor nearest;

    if (map_is_gone((uint32_t)state->map_id))
        return true;
    if (!nearest_ancestor(state->bpf_dir, &nearest) || nearest.file_system != BPF_FS_MAGIC)
        return false;
    return !state->bpf_device || nearest.device == state->bpf_device;
}

/* Whether the signal `sent` explains the exit. A crash is the program's own failure, even while it is being stopped. */
static bool is_answer_to(unsigned sent, struct exit_state exit)
{
    enum { SYSTEMD_HALT = 37 };
    bool asks_to_end = sent == SIGTERM || sent == SIGKILL || sent == SIGINT || sent == SYSTEMD_HALT;

    /* An init that halts its pid namespace ends as if by SIGINT. */
    return exit_signal(exit) == sent || (asks_to_end && (exit.how == EXIT_BY_CODE || exit.number == SIGINT));
}

/* A sender with an unknown name may be an engine too, or an administrator. */
static void find_stopper(const struct source *source, struct exit_state *exit)
{
    const struct shared_state *state = source->state;
    int signals = source_shared_maps(source)->signals;
    struct shared_signal sent;

    if (signals < 0)
        return;
    exit->stopper = STOPPER_NONE;
    if (!map_lookup(signals, &state->first, &sent) || sent.run_id.token != state->run.token ||
        !is_answer_to((unsigned)sent.number, *exit))
        return;
    sent.sender[sizeof sent.sender - 1] = '\0';
    exit->stopper = command_is_engine(sent.sender) ? STOPPER_ENGINE : STOPPER_NOT_KNOWN;
}

static void read_first_process(struct source *source)
{
    struct shared_state *state = source->state;
    struct shared_first_process first = {0};

    if (!find_first_process(source, &first))
        return;
    if (first.has_exited) {
        state->exit = exit_state_of((int)first.wait_status);
        find_stopper(source, &state->exit);
        source->counts->never_started = state->sees_failed_start && !first.exec_ns;
    }
    if (!first.exec_ns || first.exec_ns == SHARED_EXEC_MISSED)
        return;
    source->counts->exec_ns = first.exec_ns;
    for (size_t i = 0; i < source->counts->tallies.count; i++) {
        struct tally *tally = &source->counts->tallies.items[i];
        struct shared_sum sum = first.at_exec[state->counters.items[i]];

        /* An event is enabled for just the container's CPU time, on the CPUs that it counts. */
        source->counts->setup_cpu_ns =
            (struct setup_part){true, MAX(source->counts->setup_cpu_ns.value, sum.enabled_ns), 0};
        tally->setup =
            setup_of_reading((struct reading){sum.value, sum.enabled_ns, excess(sum.enabled_ns, sum.waiting_ns)});
        if (!tally->setup.is_known)
            tally->setup = setup_by_time(&tally->count, sum.enabled_ns);
    }
}

static void read_samples(struct source *source)
{
    SCOPED_ARENA(scratch);
    const struct shared_state *state = source->state;
    shared_sample_list samples = shared_samples_read(&scratch, source_shared_maps(source), state->run);

    source->counts->snapshots.count = 0;
    each (sample, samples) {
        uint64_t *later = NEW(source->arena, uint64_t, source->counts->tallies.count);

        for (size_t i = 0; i < source->counts->tallies.count; i++)
            later[i] = excess(source->counts->tallies.items[i].count.raw, (*sample)->values[state->counters.items[i]]);
        *PUSH(source->arena, &source->counts->snapshots) = (struct snapshot){(*sample)->counted_ns, later};
    }
}

static enum read_result read_counts(struct source *source)
{
    const struct shared_state *state = source->state;
    enum shared_result result = find_instance(source);
    struct open_instance *instance = source->cache->instance;

    if (result == SHARED_ABSENT && is_known_to_be_gone(state))
        return READ_LOST;
    if (result != SHARED_OK)
        return READ_OUT_OF_REACH;
    if (!instance->is_flushed)
        instance->flush_failed = !shared_flush(&instance->shared);
    instance->is_flushed = true;
    if (instance->flush_failed)
        source->counts->gap = "what the container did since it last came on to a CPU could not be read";
    /* A source that was attached in this process, and not restored, has no tallies yet. */
    while (source->counts->tallies.count < state->counters.count)
        tally_add(source->arena, &source->counts->tallies, state->cpus);
    result = shared_read(&instance->shared, state->run, state->counters, source->counts->tallies,
                         &source->counts->last_active_ns);
    if (result != SHARED_OK)
        return result == SHARED_ABSENT ? READ_LOST : READ_OUT_OF_REACH;
    source->counts->shared_counters = state->counters;
    read_first_process(source);
    read_samples(source);
    return READ_OK;
}

static void emit(struct source *source, struct emitter *out)
{
    const struct shared_state *state = source->state;

    if (state->exit.how != EXIT_NOT_KNOWN)
        out->report->exit = state->exit;
    event_counts_emit(source->counts, out);
}

static void save(const struct source *source, struct json_writer *writer)
{
    const struct shared_state *state = source->state;

    put_fields(writer, state_fields, state);
    put_array(writer, "tallies");
    each (tally, source->counts->tallies)
        tally_save(tally, writer);
    end_array(writer);
    if (state->is_whole)
        return;
    put_array(writer, "counters");
    each (counter, state->counters)
        put_u64(writer, NULL, *counter);
    end_array(writer);
}

static indexes restore_counters(struct arena *arena, const struct json *saved, size_t tally_count)
{
    const struct json *item = json_first(saved);
    indexes counters = {0};

    for (uint64_t i = 0; i < MIN(tally_count, SHARED_MOST_COUNTERS); i++) {
        uint64_t counter = i;

        json_u64(item, &counter);
        *PUSH(arena, &counters) = MIN(counter, SHARED_MOST_COUNTERS - 1);
        item = item ? item->next : NULL;
    }
    return counters;
}

static enum attach_result restore(struct source *source, const struct source_target *target, const struct json *json)
{
    struct shared_state *state = source->state = NEW(source->arena, struct shared_state, 1);
    const struct json *saved = json_first(json_get(json, "tallies"));
    size_t tally_count = event_counts_tally_count(source->counts);

    get_fields(source->arena, json, state_fields, state);
    state->cpus = MIN(state->cpus, LARGEST_CPU + 1);
    state->cgroup = target->cgroup;
    state->run.cgroup_id = target->cgroup.id;
    state->first = (struct shared_key){json_get_u64(json, "pid_namespace"), json_get_u64(json, "pid")};
    state->counters = restore_counters(source->arena, json_get(json, "counters"), tally_count);
    state->is_whole = !json_get(json, "counters");
    if (!state->bpf_dir || !state->cgroup.directory || tally_count > SHARED_MOST_COUNTERS)
        return ATTACH_FAILED;
    for (size_t i = 0; i < tally_count; i++) {
        tally_restore(tally_add(source->arena, &source->counts->tallies, state->cpus), saved);
        saved = saved ? saved->next : NULL;
    }
    return ATTACH_OK;
}

static void detach(struct source *source)
{
    const struct shared_state *state = source->state;

    if (find_instance(source) != SHARED_OK)
        return;
    shared_delete_entry(source_shared_maps(source)->firsts, state->first, state->run.token);
    shared_delete_entry(source_shared_maps(source)->signals, state->first, state->run.token);
    shared_unregister(source_shared_maps(source), state->cgroup.id, state->run.token);
    if (!shared_is_in_place(source_shared_maps(source), state->bpf_dir))
        shared_remove_idle(state->bpf_dir);
}

static strings instance_directories(struct arena *arena, const char *bpf_dir)
{
    strings directories = shared_retired_dirs(arena, bpf_dir);

    *PUSH(arena, &directories) = bpf_dir;
    return directories;
}

static struct map_entries dump_runs(struct arena *arena, const struct shared *shared)
{
    return map_dump(arena, shared->runs, sizeof(uint64_t), sizeof(struct shared_run), shared->info.capacity);
}

static void list_occupied(struct arena *arena, const struct config *config, token_list *tokens)
{
    strings directories = instance_directories(arena, config->bpf_dir);

    each (directory, directories) {
        CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;

        if (shared_open(&shared, *directory, &(struct error){0}) != SHARED_OK)
            continue;

        struct map_entries entries = dump_runs(arena, &shared);
        const struct shared_run *runs = entries.values;
        for (size_t i = 0; i < entries.count; i++)
            if (runs[i].occupancy == SHARED_OCCUPIED)
                *PUSH(arena, tokens) = runs[i].token;
    }
}

static void collect_in(const char *directory, abandoned_test *is_abandoned, void *context)
{
    SCOPED_ARENA(scratch);
    CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;

    if (shared_open(&shared, directory, &(struct error){0}) != SHARED_OK)
        return;

    struct map_entries entries = dump_runs(&scratch, &shared);
    const struct shared_run *runs = entries.values;
    const uint64_t *ids = entries.keys;
    for (size_t i = 0; i < entries.count; i++)
        if (source_owner_is_gone(&runs[i], is_abandoned, context))
            shared_unregister(&shared, ids[i], runs[i].token);
    shared_delete_orphans(&shared, shared.firsts);
    shared_delete_orphans(&shared, shared.signals);
    final_totals_delete_orphans(&shared);
    shared_samples_delete_orphans(&shared);
    shared_history_delete_orphans(&shared);
    shared_detach_unneeded(&shared, directory);
}

static void collect(const struct config *config, abandoned_test *is_abandoned, void *context)
{
    SCOPED_ARENA(scratch);
    strings directories = instance_directories(&scratch, config->bpf_dir);

    each (directory, directories)
        collect_in(*directory, is_abandoned, context);
    shared_remove_idle(config->bpf_dir);
}

const struct source_type shared_source = {
    .name = "shared",
    .covers_cgroup = true,
    .lost_reason = "the shared backend was unloaded or replaced; the counts are those last saved",
    .prepare = prepare,
    .attach = attach,
    .is_empty = is_empty,
    .read = read_counts,
    .emit = emit,
    .save = save,
    .restore = restore,
    .detach = detach,
    .list_occupied = list_occupied,
    .collect = collect,
};
