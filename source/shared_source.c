/* A container's account in the maps of the shared backend. It takes no process and no fd. */
#include "base/process.h"
#include "bpf/final_totals.h"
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

struct account {
    const char *bpf_dir;
    uint64_t instance; /* of the load that has it */
    uint64_t token, cpus;
    struct cgroup cgroup;
    /* To tell a load that is gone from one that is out of sight. */
    uint64_t bpf_device, map_id;
    struct shared_key first; /* its process, in the map of those */
    indexes counters;        /* the load's, one for each tally */
    bool is_whole;           /* those are all of them */
    bool sees_failed_start;  /* the first process was the runtime's, and the load sees its exec */
    struct exit_state exit;
};

static const struct json_field account_fields[] = {
    FIELD(account, "bpf_dir", bpf_dir, ALWAYS),
    FIELD(account, "instance", instance, ALWAYS),
    FIELD(account, "token", token, ALWAYS),
    FIELD(account, "cpus", cpus, ALWAYS),
    FIELD(account, "bpf_device", bpf_device, ALWAYS),
    FIELD(account, "map_id", map_id, ALWAYS),
    FIELD(account, "sees_failed_start", sees_failed_start, ALWAYS),
    {0},
};

static struct shared_run_id tie_of(const struct account *account)
{
    return (struct shared_run_id){account->cgroup.id, account->token};
}

/* Makes the load that is pinned in `directory` the one in hand, unless it is another than `instance`. 0 takes any. */
static enum shared_result open_load(struct source_cache *cache, const char *bpf_dir, const char *directory,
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
    cache->load = NEW(&cache->arena, struct open_load, 1);
    *cache->load = (struct open_load){arena_strdup(&cache->arena, bpf_dir), .shared = shared};
    *PUSH(&cache->arena, &cache->loads) = cache->load;
    return SHARED_OK;
}

/* Opens the maps once for all the runs of one load. */
static enum shared_result find_load(struct source *source)
{
    SCOPED_ARENA(scratch);
    const struct account *account = source->state;
    struct source_cache *cache = source->cache;
    struct error error;

    cache->load = NULL;
    each (load, cache->loads)
        if ((*load)->shared.info.instance == account->instance && same((*load)->bpf_dir, account->bpf_dir))
            cache->load = *load;
    if (cache->load)
        return SHARED_OK;

    enum shared_result result = open_load(cache, account->bpf_dir, account->bpf_dir, account->instance, &error);
    if (result != SHARED_ABSENT)
        return result;
    return open_load(cache, account->bpf_dir, shared_retired_dir(&scratch, account->bpf_dir, account->instance),
                     account->instance, &error);
}

static void note_error(struct source *source, const struct error *error)
{
    source->note = arena_strdup(source->arena, error->message);
}

static bool match_load(const struct source *source, const struct source_target *target, struct shared_match *match)
{
    return (target->may_use_part_of_load ? shared_match_part : shared_match_whole)(
        source->arena, source_shared_maps(source), target->plan, match);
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
    source_cache_close_loads(source->cache);

    enum shared_result result = open_load(source->cache, bpf_dir, bpf_dir, 0, error);
    if (result == SHARED_FAILED)
        note_error(source, error);
    if (result != SHARED_OK)
        return ATTACH_UNAVAILABLE;
    if (!match_load(source, target, &match))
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

static enum attach_result open_account(struct source *source, const struct source_target *target, struct error *error)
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
    note_error(source, error);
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

    enum attach_result result = open_account(source, target, error);
    if (result != ATTACH_OK)
        return result;
    match_load(source, target, &match);

    const struct account account = {.bpf_dir = target->config->bpf_dir,
                                    .instance = shared->info.instance,
                                    .token = target->token,
                                    .cpus = shared->info.possible_cpus,
                                    .cgroup = target->cgroup,
                                    .bpf_device = device_of(target->config->bpf_dir),
                                    .map_id = map_id(shared->accounts),
                                    .first = {pid_namespace(), (unsigned)target->pid},
                                    .counters = match.counters,
                                    .is_whole = is_whole,
                                    .sees_failed_start =
                                        target->is_runtimes_process && pin_exists(target->config->bpf_dir, "on_exec")};
    const struct shared_first_process first = {.run_id = {target->cgroup.id, target->token},
                                               .exec_ns = target->awaits_exec ? 0 : SHARED_EXEC_MISSED};
    map_replace(shared->firsts, &account.first, &first);
    source->state = arena_copy(source->arena, &account, 1, sizeof account);
    source->counts->open_results = match.open_results;
    return ATTACH_OK;
}

static bool find_first_process(const struct source *source, struct shared_first_process *first)
{
    const struct account *account = source->state;
    const struct shared *shared = source_shared_maps(source);

    return map_lookup(shared->firsts, &account->first, first) && first->run_id.token == account->token;
}

/* The program knows best: the cgroup may be out of this process's sight, or have a new tenant. */
static bool has_emptied(struct source *source)
{
    const struct account *account = source->state;
    struct shared_first_process first = {0};
    struct shared_run run;

    if (find_load(source) != SHARED_OK)
        return true; /* nothing more is counted, as far as this process can read */
    if (!shared_find_run(source_shared_maps(source), account->cgroup.id, &run) || run.token != account->token)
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
    if (source->cache->load)
        source->cache->load->is_flushed = false; /* its last process may have run since the flush */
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

/* A crash is the program's own failure, even while it is being stopped. */
static bool is_answer_to(unsigned sent, struct exit_state exit)
{
    enum { SYSTEMD_HALT = 37 };
    bool asks_to_end = sent == SIGTERM || sent == SIGKILL || sent == SIGINT || sent == SYSTEMD_HALT;

    /* An init that halts its pid namespace ends as if by SIGINT. */
    return exit_signal(exit) == sent || (asks_to_end && (exit.how == EXIT_BY_CODE || exit.number == SIGINT));
}

/* An outsider with an unknown name may be an engine too, or an administrator. */
static void find_stopper(const struct source *source, struct exit_state *exit)
{
    const struct account *account = source->state;
    int signals = source_shared_maps(source)->signals;
    struct shared_signal sent;

    if (signals < 0)
        return;
    exit->stopper = STOPPER_NONE;
    if (!map_lookup(signals, &account->first, &sent) || sent.run_id.token != account->token ||
        !is_answer_to((unsigned)sent.number, *exit))
        return;
    sent.sender[sizeof sent.sender - 1] = '\0';
    exit->stopper = command_is_engine(sent.sender) ? STOPPER_ENGINE : STOPPER_NOT_KNOWN;
}

static void read_first_process(struct source *source)
{
    struct account *account = source->state;
    struct shared_first_process first = {0};

    if (!find_first_process(source, &first))
        return;
    if (first.has_exited) {
        account->exit = exit_state_of((int)first.wait_status);
        find_stopper(source, &account->exit);
        source->counts->never_started = account->sees_failed_start && !first.exec_ns;
    }
    if (!first.exec_ns || first.exec_ns == SHARED_EXEC_MISSED)
        return;
    source->counts->exec_ns = first.exec_ns;
    for (size_t i = 0; i < source->counts->tallies.count; i++) {
        struct tally *tally = &source->counts->tallies.items[i];
        struct shared_sum sum = first.at_exec[account->counters.items[i]];

        /* An event is enabled for just the container's CPU time, on the CPUs that it counts. */
        source->counts->setup_cpu_ns =
            (struct setup_part){true, MAX(source->counts->setup_cpu_ns.value, sum.enabled_ns), 0};
        tally->setup =
            setup_of_reading((struct reading){sum.value, sum.enabled_ns, excess(sum.enabled_ns, sum.waiting_ns)});
        if (!tally->setup.is_known)
            tally->setup = setup_by_time(&tally->count, sum.enabled_ns);
    }
}

static void read_history(struct source *source)
{
    SCOPED_ARENA(scratch);
    const struct account *account = source->state;
    shared_sample_list samples = shared_samples_read(&scratch, source_shared_maps(source), tie_of(account));

    source->counts->snapshots.count = 0;
    each (sample, samples) {
        uint64_t *later = NEW(source->arena, uint64_t, source->counts->tallies.count);

        for (size_t i = 0; i < source->counts->tallies.count; i++)
            later[i] =
                excess(source->counts->tallies.items[i].count.raw, (*sample)->values[account->counters.items[i]]);
        *PUSH(source->arena, &source->counts->snapshots) = (struct snapshot){(*sample)->counted_ns, later};
    }
}

static enum read_result read_account(struct source *source)
{
    const struct account *account = source->state;
    enum shared_result result = find_load(source);
    struct open_load *load = source->cache->load;

    if (result == SHARED_ABSENT && is_known_to_be_gone(account))
        return READ_LOST;
    if (result != SHARED_OK)
        return READ_OUT_OF_REACH;
    if (!load->is_flushed)
        load->flush_failed = !shared_flush(&load->shared);
    load->is_flushed = true;
    if (load->flush_failed)
        source->counts->gap = "what the container did since it last came on to a CPU could not be read";
    /* One that was attached in this process has not been given its tallies by `restore`. */
    while (source->counts->tallies.count < account->counters.count)
        tally_add(source->arena, &source->counts->tallies, account->cpus);
    result = shared_read(&load->shared, tie_of(account), account->counters, source->counts->tallies,
                         &source->counts->last_active_ns);
    if (result != SHARED_OK)
        return result == SHARED_ABSENT ? READ_LOST : READ_OUT_OF_REACH;
    read_first_process(source);
    read_history(source);
    return READ_OK;
}

static void emit(struct source *source, struct emitter *out)
{
    const struct account *account = source->state;

    if (account->exit.how != EXIT_NOT_KNOWN)
        out->report->exit = account->exit;
    event_counts_emit(source->counts, out);
}

static void save(const struct source *source, struct json_writer *writer)
{
    const struct account *account = source->state;

    put_fields(writer, account_fields, account);
    put_array(writer, "tallies");
    each (tally, source->counts->tallies)
        tally_save(tally, writer);
    end_array(writer);
    if (account->is_whole)
        return;
    put_array(writer, "counters");
    each (counter, account->counters)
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

static enum attach_result restore(struct source *source, const struct source_target *target, const struct json *state)
{
    struct account *account = source->state = NEW(source->arena, struct account, 1);
    const struct json *saved = json_first(json_get(state, "tallies"));
    size_t tally_count = event_counts_tally_count(source->counts);

    get_fields(source->arena, state, account_fields, account);
    account->cpus = MIN(account->cpus, LARGEST_CPU + 1);
    account->cgroup = target->cgroup;
    account->first = (struct shared_key){json_get_u64(state, "pid_namespace"), json_get_u64(state, "pid")};
    account->counters = restore_counters(source->arena, json_get(state, "counters"), tally_count);
    account->is_whole = !json_get(state, "counters");
    if (!account->bpf_dir || !account->cgroup.directory || tally_count > SHARED_MOST_COUNTERS)
        return ATTACH_FAILED;
    for (size_t i = 0; i < tally_count; i++) {
        tally_restore(tally_add(source->arena, &source->counts->tallies, account->cpus), saved);
        saved = saved ? saved->next : NULL;
    }
    return ATTACH_OK;
}

static void detach(struct source *source)
{
    const struct account *account = source->state;

    if (find_load(source) != SHARED_OK)
        return;
    shared_delete_entry(source_shared_maps(source)->firsts, account->first, account->token);
    shared_delete_entry(source_shared_maps(source)->signals, account->first, account->token);
    shared_unregister(source_shared_maps(source), account->cgroup.id, account->token);
    if (!shared_is_in_place(source_shared_maps(source), account->bpf_dir))
        shared_remove_idle(account->bpf_dir);
}

static strings directories_of_loads(struct arena *arena, const char *bpf_dir)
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
    strings directories = directories_of_loads(arena, config->bpf_dir);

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
    shared_detach_unneeded(&shared, directory);
}

static void collect(const struct config *config, abandoned_test *is_abandoned, void *context)
{
    SCOPED_ARENA(scratch);
    strings directories = directories_of_loads(&scratch, config->bpf_dir);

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
    .read = read_account,
    .emit = emit,
    .save = save,
    .restore = restore,
    .detach = detach,
    .list_occupied = list_occupied,
    .collect = collect,
};
