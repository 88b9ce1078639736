#include "bpf/history_maps.h"

#include "base/clock.h"
#include "bpf/pins.h"
#include "bpf/samples.h"

bool shared_has_histories(const struct shared *shared)
{
    return shared->start_recording >= 0 && shared->recorders >= 0 && shared->history_timers >= 0 && shared->chunks >= 0;
}

/* The timer goes first, so that it adds no chunk afterwards. A run that has stored no reading has no chunk. */
static void delete_history(const struct shared *shared, const struct shared_recorder *entry)
{
    uint64_t cgroup_id = entry->run_id.cgroup_id;
    bool may_have_chunks =
        monotonic_ns() >= entry->started_ns + entry->recorder.reading_due_ns || entry->recorder.last.reading.offset_ns;

    map_delete(shared->history_timers, &cgroup_id);
    for (uint64_t chunk = 0; may_have_chunks && chunk < HISTORY_CHUNKS; chunk++)
        map_delete(shared->chunks, &(uint64_t){CHUNK_KEY(cgroup_id, chunk)});
    map_delete(shared->recorders, &cgroup_id);
}

static struct shared_recorder *look_up(struct arena *arena, const struct shared *shared, uint64_t cgroup_id)
{
    struct shared_recorder *entry = NEW(arena, struct shared_recorder, 1);

    return shared_has_histories(shared) && map_lookup(shared->recorders, &cgroup_id, entry) ? entry : NULL;
}

void shared_history_start(const struct shared *shared, const struct controllers *controllers,
                          const struct shared_recorder *entry)
{
    SCOPED_ARENA(scratch);
    const struct shared_recorder *earlier = look_up(&scratch, shared, entry->run_id.cgroup_id);

    if (earlier)
        delete_history(shared, earlier);
    if (shared_has_histories(shared) && map_replace(shared->recorders, &entry->run_id.cgroup_id, entry) &&
        !shared_start_timer(shared->start_recording, controllers, entry->run_id))
        delete_history(shared, entry);
}

struct shared_recorder *shared_history_find(struct arena *arena, const struct shared *shared, struct shared_run_id run)
{
    struct shared_recorder *entry = look_up(arena, shared, run.cgroup_id);

    return entry && entry->run_id.token == run.token ? entry : NULL;
}

bool shared_history_load(struct chunk_reader *reader, unsigned slot, struct history_reading *reading)
{
    uint64_t key = CHUNK_KEY(reader->cgroup_id, slot / CHUNK_SLOTS);

    if (key != reader->key)
        reader->is_found = map_lookup(reader->shared->chunks, &key, &reader->chunk);
    reader->key = key;
    *reading = reader->chunk.slots[slot % CHUNK_SLOTS];
    return reader->is_found && reading_is_intact(reading);
}

void shared_history_stop(const struct shared *shared, struct shared_run_id run)
{
    SCOPED_ARENA(scratch);
    const struct shared_recorder *entry = shared_history_find(&scratch, shared, run);

    if (entry)
        delete_history(shared, entry);
}

void shared_history_delete_orphans(const struct shared *shared)
{
    SCOPED_ARENA(arena);
    struct map_keys keys = map_list(&arena, shared->recorders, sizeof(uint64_t), shared->info.capacity);
    const uint64_t *ids = keys.items;

    for (size_t i = 0; i < keys.count; i++) {
        SCOPED_ARENA(scratch);
        const struct shared_recorder *entry = look_up(&scratch, shared, ids[i]);
        struct shared_run run;

        if (entry && (!shared_find_run(shared, ids[i], &run) || run.token != entry->run_id.token))
            shared_history_stop(shared, entry->run_id);
    }
}
