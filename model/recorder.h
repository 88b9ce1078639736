/* The recorder of model/recorder_steps.h for user space, and how to read back what it has recorded. */
#pragma once

#include "model/demand.h"
#include "model/history.h"

/* Where a history's readings are stored. */
struct history_slots {
    /* Returns false if the slot is empty or damaged. */
    bool (*load)(void *context, unsigned slot, struct history_reading *reading);
    /* NULL for slots that are only read. */
    void (*store)(void *context, unsigned slot, const struct history_reading *reading);
    void *context;
};

/* These are recorder_start, recorder_add_sample, recorder_add_memory, recorder_add_reading and recorder_due_ns. */
void history_start(struct history_recorder *recorder, const struct demand_sample *first);
void history_add_sample(struct history_recorder *recorder, const struct demand_sample *sample,
                        const struct history_input *latest);
void history_add_memory(struct history_recorder *recorder, const struct history_memory *memory);
void history_add_reading(struct history_recorder *recorder, const struct history_slots *slots,
                         struct history_input input);
uint64_t history_due_ns(const struct history_recorder *recorder);

/* Stores `reading` in HISTORY_LATEST_SLOT. */
void history_save_latest(const struct history_slots *slots, struct history_reading reading);
/* Whether a reading that was copied from a slot is whole. */
bool reading_is_intact(const struct history_reading *reading);
/* Gives `reading` the higher peaks and the tighter limits of the two readings. */
void reading_merge_levels(struct history_reading *reading, const struct history_reading *other);

struct recorded_spell {
    struct history_spell spell;
    struct history_reading ends[2];
    bool is_long; /* long enough for an incident; only a spell that goes on may be shorter */
};

struct recording {
    reading_list readings; /* as in struct history */
    LIST(struct recorded_spell) spells;
};

/*
 * What the recorder would hold if it also recorded `latest`. Unless `is_whole` is set, the readings are only those of
 * the spells and of about the last minute.
 */
struct recording recording_of(struct arena *arena, const struct history_recorder *recorder,
                              const struct history_slots *slots, struct history_input latest, bool is_whole);
/* The readings in all slots, up to `latest`. */
reading_list readings_load(struct arena *arena, const struct history_slots *slots,
                           const struct history_reading *latest);
/* The index of the bucket for a demand of that many CPUs. */
unsigned demand_bucket_of(double cpus);
/* The buckets that are not empty, of an array of DEMAND_BUCKETS times. */
demand_histogram histogram_of(struct arena *arena, const __u64 *demand_ns);
