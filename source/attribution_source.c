/* The source of the attribution tables: CPU time by command, and waits by neighbour. Its failures harm nothing else. */
#include "bpf/pins.h"
#include "model/attribution.h"
#include "source/source.h"

#include <errno.h>

struct attribution_state {
    const char *bpf_dir;
    struct shared_run_id run;
    bool names_neighbours;
    const char *refusal; /* why the container is not in the maps, or NULL */
};

static const struct json_field state_fields[] = {
    FIELD(attribution_state, "bpf_dir", bpf_dir, ALWAYS),
    FIELD(attribution_state, "token", run.token, ALWAYS),
    FIELD(attribution_state, "names_neighbours", names_neighbours, ALWAYS),
    FIELD(attribution_state, "refusal", refusal, ALWAYS),
    {0},
};

/* Returns NULL if the maps cannot be opened. They are opened once for all runs with the same bpf_dir. */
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

/* Returns why the container cannot be added to the maps, or NULL once it has been. */
static const char *register_run(struct source *source, const struct source_target *target)
{
    const struct attribution_state *state = source->state;
    const struct shared_run owner = source_owner_describe(target);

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
    if (attribution_register(maps, target->cgroup.id, &owner))
        return NULL;
    if (errno == E2BIG)
        return "its maps are full; run \"oci-perf sweep\", or raise \"shared_max_containers\" and load it again";
    return arena_printf(source->arena, "the container cannot be added to its maps: %s", strerror(errno));
}

static enum attach_result attach(struct source *source, const struct source_target *target, struct error *error)
{
    enum choice choice = target->config->attribution;
    bool comes_with_backend = choice == CHOICE_AUTO && source->cache->instance &&
                              pin_exists(target->config->bpf_dir, ATTRIBUTION_PIN("info"));

    if (choice != CHOICE_YES && !comes_with_backend)
        return refuse_attach(ATTACH_UNAVAILABLE, error, "attribution is not asked for");

    struct attribution_state *state = NEW(source->arena, struct attribution_state, 1);
    source->state = state;
    state->bpf_dir = target->config->attribution_dir ?: target->config->bpf_dir;
    state->run = (struct shared_run_id){target->cgroup.id, target->token};
    state->names_neighbours =
        config_allows_naming(target->config, container_is_in_kubernetes(target->container, target->cgroup.path));
    state->refusal = register_run(source, target);
    source->uses_bpf = !state->refusal;
    return ATTACH_OK;
}

/* Whether the BPF table was full for over a hundredth of its time, which a listed row may then be missing. */
static bool has_dropped_much(const struct attribution_table *table)
{
    uint64_t kept_ns = 0;

    for (size_t i = 0; i < ATTRIBUTION_SLOTS; i++)
        kept_ns += table->slots[i].ns;
    return table->dropped_ns > kept_ns / 100;
}

static struct table *begin_table(struct emitter *out, const struct table_type *type,
                                 const struct attribution_entry *entry, const char *overflow)
{
    const char *reason =
        entry->holds_another ? "a container inside this one has its own report, and is left out" : overflow;

    return emit_table(out, type, reason ? STATUS_INCOMPLETE : STATUS_COUNTED, reason);
}

static void emit_commands(struct emitter *out, const struct attribution_entry *entry)
{
    struct table *table =
        begin_table(out, &commands_table, entry,
                    has_dropped_much(&entry->commands)
                        ? "there were too many commands to keep apart: some of each one's time may be among the others"
                        : NULL);

    for (size_t i = 0; i < ATTRIBUTION_SLOTS; i++) {
        const struct attribution_slot *slot = &entry->commands.slots[i];
        char name[sizeof slot->key + 1] = "";
        emit_row(out, table, (struct table_row){{memcpy(name, slot->key, sizeof slot->key)}, slot->ns});
    }
    emit_row(out, table, (struct table_row){{commands_table.rest}, entry->commands.dropped_ns});
}

/* `names` is the map of containers' names, or -1 if this report may not name its neighbours. */
static void emit_waits(struct emitter *out, const struct attribution_entry *entry, int names)
{
    struct table *table = begin_table(
        out, &waits_table, entry,
        has_dropped_much(&entry->neighbours)
            ? "there were too many neighbours to keep apart: some of each one's share may be among the others"
            : NULL);

    emit_row(out, table, (struct table_row){{BEHIND_SELF}, entry->self_ns});
    emit_row(out, table, (struct table_row){{BEHIND_HOST}, entry->host_ns});
    emit_row(out, table, (struct table_row){{BEHIND_LIMIT}, entry->limit_ns});
    emit_row(out, table,
             (struct table_row){{BEHIND_CONTAINER}, entry->unknown_containers_ns + entry->neighbours.dropped_ns});
    for (size_t i = 0; i < ATTRIBUTION_SLOTS; i++) {
        const struct attribution_slot *slot = &entry->neighbours.slots[i];
        struct attribution_name named = {0};
        if (slot->ns && names >= 0)
            map_lookup(names, &slot->key[0], &named);
        named.id[sizeof named.id - 1] = named.name[sizeof named.name - 1] = '\0';
        emit_row(out, table,
                 (struct table_row){{BEHIND_CONTAINER, *named.id ? named.id : NULL, *named.name ? named.name : NULL},
                                    slot->ns});
    }
}

static void emit_missing(struct emitter *out, enum status status, const char *reason)
{
    emit_table(out, &commands_table, status, reason);
    emit_table(out, &waits_table, status, reason);
}

static void emit(struct source *source, struct emitter *out)
{
    const struct attribution_state *state = source->state;
    const struct attribution_maps *maps = state->refusal ? NULL : find_maps(source);
    struct attribution_entry entry;

    if (maps && (source->is_resident || !source->cache->is_attribution_flushed))
        source->cache->is_attribution_flushed = attribution_flush(maps);
    if (!maps) {
        emit_missing(out, STATUS_UNSUPPORTED,
                     state->refusal ?: "its BPF program was unloaded, or is out of this process's sight");
    } else if (attribution_lookup(maps, state->run, &entry)) {
        emit_commands(out, &entry);
        emit_waits(out, &entry, state->names_neighbours ? maps->names : -1);
    } else if (errno == EPERM) {
        emit_missing(
            out, STATUS_DENIED,
            "before Linux 5.19 a keeper, which has no privilege, may not read BPF maps; use the shared backend");
    } else {
        emit_missing(out, STATUS_INVALID, "its BPF program was loaded anew while the container ran");
    }
}

static void save(const struct source *source, struct json_writer *writer)
{
    put_fields(writer, state_fields, source->state);
}

static enum attach_result restore(struct source *source, const struct source_target *target, const struct json *saved)
{
    struct attribution_state *state = source->state = NEW(source->arena, struct attribution_state, 1);

    get_fields(source->arena, saved, state_fields, state);
    state->run.cgroup_id = target->cgroup.id;
    return state->bpf_dir ? ATTACH_OK : ATTACH_FAILED;
}

static void detach(struct source *source)
{
    struct attribution_state *state = source->state;
    const struct attribution_maps *maps = state->refusal ? NULL : find_maps(source);

    if (maps)
        attribution_unregister(maps, state->run.cgroup_id, state->run.token);
}

static void collect(const struct config *config, abandoned_test *is_abandoned, void *context)
{
    SCOPED_ARENA(scratch);
    CLEANUP(attribution_close) struct attribution_maps maps;
    struct attribution_entry entry;

    if (!attribution_open(&maps, config->bpf_dir))
        return;

    struct map_keys listed = map_list(&scratch, maps.accounts, sizeof(uint64_t), maps.info.capacity);
    const uint64_t *ids = listed.items;
    struct shared_run *owners = NEW(&scratch, struct shared_run, listed.count);
    for (size_t i = 0; i < listed.count; i++)
        if (map_lookup(maps.accounts, &ids[i], &entry))
            owners[i] = entry.owner;
    for (size_t i = 0; i < listed.count; i++)
        if (source_owner_is_gone(&owners[i], is_abandoned, context))
            attribution_unregister(&maps, ids[i], owners[i].token);
}

const struct source_type attribution_source = {
    .name = "attribution",
    .attach = attach,
    .emit = emit,
    .save = save,
    .restore = restore,
    .detach = detach,
    .collect = collect,
};
