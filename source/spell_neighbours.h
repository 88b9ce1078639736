/*
 * Names whom a container waited behind during a spell of contention. Attribution has only totals, so this compares them
 * from one update of the report to the next, and names a neighbour only if that proves it to have most of the spell.
 */
#pragma once

#include "model/recorder.h"
#include "model/report.h"

enum { NEIGHBOURS_COMPARED = 16, LONGEST_NEIGHBOUR = 74 };

/* Start with all zero. */
struct spell_neighbours {
    /* At the previous update. */
    uint64_t starved_ns, all_waits_ns;
    struct neighbour_wait {
        uint64_t label_hash, ns;
    } waits[NEIGHBOURS_COMPARED]; /* the longest first */

    struct named_spell {
        uint64_t from_ms;
        char label[LONGEST_NEIGHBOUR + 1]; /* "" for an unused entry */
    } named[HISTORY_SPELLS];
};

/* Names the spells that the report's waits have grown in since the previous call, and forgets those that are gone. */
void spell_neighbours_update(struct spell_neighbours *neighbours, const struct report *report,
                             const struct recording *recording);
/* A neighbour_finder, whose context is the struct. */
const char *spell_neighbours_find(void *neighbours, const struct recorded_spell *spell);

/* Write and read members of a source's saved state. */
void spell_neighbours_save(const struct spell_neighbours *neighbours, struct json_writer *writer);
void spell_neighbours_restore(struct spell_neighbours *neighbours, const struct json *saved);
