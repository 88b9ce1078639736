#include "model/recorder.h"

#include "base/clock.h"

#define RECORDER_ROUTINE static
#include "model/recorder_steps.h"

/* A shorter step says too little about a spell. */
#define SHORTEST_LAST_STEP SECOND

enum { RECENT_READINGS = 8 };

/* `store` is the address of a struct history_slots. */
static void recorder_store(__u64 store, __u32 slot, const struct history_reading *reading)
{
    const struct history_slots *slots = (const void *)(uintptr_t)store;

    slots->store(slots->context, slot, reading);
}

void history_start(struct history_recorder *recorder, const struct demand_sample *first)
{
    recorder_start(recorder, first);
}

void history_add_sample(struct history_recorder *recorder, const struct demand_sample *sample,
                        const struct history_input *latest)
{
    recorder_add_sample(recorder, sample, cpu_spread_of(&recorder->last, latest, STALLED_STEP_MS));
}

void history_add_memory(struct history_recorder *recorder, const struct history_memory *memory)
{
    recorder_add_memory(recorder, memory);
}

void history_add_reading(struct history_recorder *recorder, const struct history_slots *slots,
                         struct history_input input)
{
    recorder_add_reading(recorder, (uintptr_t)slots, &input);
}

uint64_t history_due_ns(const struct history_recorder *recorder)
{
    return recorder_due_ns(recorder);
}

void history_save_latest(const struct history_slots *slots, struct history_reading reading)
{
    recorder_save((uintptr_t)slots, HISTORY_LATEST_SLOT, &reading);
}

void reading_merge_levels(struct history_reading *reading, const struct history_reading *other)
{
    levels_merge(&reading->levels, &other->levels);
}

bool reading_is_intact(const struct history_reading *reading)
{
    return reading->checksum == reading_checksum(reading);
}

/* Slots that keep in memory what is stored in them, and otherwise give what `below` has. */
struct overlay {
    struct arena *arena;
    const struct history_slots *below;
    const struct history_reading *stored[HISTORY_SLOTS];
};

static void overlay_store(void *context, unsigned slot, const struct history_reading *reading)
{
    struct overlay *overlay = context;

    overlay->stored[slot] = arena_copy(overlay->arena, reading, 1, sizeof *reading);
}

static bool overlay_load(void *context, unsigned slot, struct history_reading *reading)
{
    const struct overlay *overlay = context;

    if (!overlay->stored[slot])
        return overlay->below->load(overlay->below->context, slot, reading);
    *reading = *overlay->stored[slot];
    return true;
}

static void add_if_stored(struct arena *arena, const struct history_slots *slots, unsigned slot, reading_list *found)
{
    struct history_reading reading;

    if (slots->load(slots->context, slot, &reading))
        *PUSH(arena, found) = reading;
}

reading_list readings_load(struct arena *arena, const struct history_slots *slots, const struct history_reading *latest)
{
    SCOPED_ARENA(scratch);
    reading_list found = {0};

    for (unsigned slot = 0; slot < HISTORY_SLOTS; slot++)
        add_if_stored(&scratch, slots, slot, &found);
    return readings_arrange(arena, found, latest);
}

/* A spell's readings may have been overwritten since the recorder was copied. */
static bool load_spell(const struct history_slots *slots, const struct history_recorder *recorder, unsigned index,
                       struct recorded_spell *loaded)
{
    const struct history_spell *spell = &recorder->spells[index];

    *loaded = (struct recorded_spell){*spell, .is_long = spell_is_long(spell)};
    return spell->to_ms && spell->signal < HISTORY_SIGNALS &&
           slots->load(slots->context, HISTORY_SPELL_SLOT(index), &loaded->ends[0]) &&
           slots->load(slots->context, HISTORY_SPELL_SLOT(index) + 1, &loaded->ends[1]) &&
           loaded->ends[0].offset_ns / MILLISECOND == spell->from_ms &&
           loaded->ends[1].offset_ns / MILLISECOND >= spell->to_ms;
}

struct recording recording_of(struct arena *arena, const struct history_recorder *recorder,
                              const struct history_slots *slots, struct history_input latest, bool is_whole)
{
    SCOPED_ARENA(scratch);
    struct history_recorder *copy = arena_copy(&scratch, recorder, 1, sizeof *recorder);
    struct overlay overlay = {&scratch, slots, {0}};
    const struct history_slots overlaid = {overlay_load, overlay_store, &overlay};
    const struct history_reading *last = &recorder->last.reading;
    struct recording recording = {0};
    reading_list recent = {0};

    recorder_complete(recorder, &latest.reading);
    reading_merge_levels(&latest.reading, last);
    if (latest.reading.offset_ns >= last->offset_ns + SHORTEST_LAST_STEP ||
        latest.reading.oom_kills > last->oom_kills || latest.reading.pids_refused > last->pids_refused) {
        copy->levels = latest.reading.levels;
        history_add_reading(copy, &overlaid, latest);
    }
    for (unsigned index = 0; index < HISTORY_SPELLS; index++) {
        struct recorded_spell spell;

        if (!load_spell(&overlaid, copy, index, &spell))
            continue;
        *PUSH(arena, &recording.spells) = spell;
        *PUSH(&scratch, &recent) = spell.ends[0];
        *PUSH(&scratch, &recent) = spell.ends[1];
    }

    uint64_t number = latest.reading.offset_ns / (HISTORY_RING_SECONDS(0) * SECOND);
    for (uint64_t back = 1; !is_whole && back <= MIN(number, RECENT_READINGS); back++)
        add_if_stored(&scratch, &overlaid, (unsigned)((number - back) % HISTORY_RING_SLOTS(0)), &recent);
    recording.readings =
        is_whole ? readings_load(arena, &overlaid, &latest.reading) : readings_arrange(arena, recent, &latest.reading);
    return recording;
}

unsigned demand_bucket_of(double cpus)
{
    return (unsigned)demand_bucket(count_round(cpus * 1000));
}

demand_histogram histogram_of(struct arena *arena, const __u64 *demand_ns)
{
    demand_histogram histogram = {0};

    for (unsigned i = 0; i < DEMAND_BUCKETS; i++)
        if (demand_ns[i])
            *PUSH(arena, &histogram) = (struct demand_bucket){(16.5 + i % 16) * (1 << i / 16) / 256, demand_ns[i]};
    return histogram;
}
