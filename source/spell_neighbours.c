#include "source/spell_neighbours.h"

#include "model/attribution.h"

#include <stdio.h>

const char *spell_neighbours_find(void *context, const struct recorded_spell *spell)
{
    const struct spell_neighbours *neighbours = context;

    for (size_t i = 0; i < HISTORY_SPELLS; i++)
        if (*neighbours->named[i].label && neighbours->named[i].from_ms == spell->spell.from_ms)
            return neighbours->named[i].label;
    return NULL;
}

/* A neighbour that was not among the longest waits had no more than the last of those. */
static uint64_t earlier_wait_ns(const struct spell_neighbours *earlier, uint64_t label_hash)
{
    for (size_t i = 0; i < NEIGHBOURS_COMPARED; i++)
        if (earlier->waits[i].label_hash == label_hash)
            return earlier->waits[i].ns;
    return earlier->waits[NEIGHBOURS_COMPARED - 1].ns;
}

/* The neighbour whose wait has grown most, and its share of the growth of all waits behind others. */
struct suspect {
    const char *label;
    double share;
};

static struct suspect take_waits(struct arena *arena, const struct table *waits, const struct spell_neighbours *earlier,
                                 struct spell_neighbours *now)
{
    const struct table ranked = table_ranked(arena, waits);
    struct suspect suspect = {0};
    uint64_t most_ns = 0;
    size_t count = 0;

    each (wait, ranked.rows) {
        if (!wait_is_behind_others(wait))
            continue;

        const char *label =
            same(wait->cells[WAIT_BEHIND], BEHIND_HOST) ? "the host's processes" : table_label(arena, waits, wait);
        uint64_t growth_ns = excess(wait->value, earlier_wait_ns(earlier, hash_string(label)));
        now->all_waits_ns += wait->value;
        if (count < NEIGHBOURS_COMPARED)
            now->waits[count++] = (struct neighbour_wait){hash_string(label), wait->value};
        if (growth_ns > most_ns) {
            most_ns = growth_ns;
            suspect.label = label;
        }
    }
    suspect.share = (double)most_ns / (double)MAX(excess(now->all_waits_ns, earlier->all_waits_ns), 1);
    return suspect;
}

/* Even if all waiting outside the spell was behind the suspect, the rest of its share must be most of the spell. */
static bool is_proven(struct suspect suspect, const struct recorded_spell *spell, uint64_t earlier_ns, uint64_t now_ns)
{
    uint64_t from_ns = MAX(spell->ends[0].totals[HISTORY_STARVED], earlier_ns),
             to_ns = spell->ends[1].totals[HISTORY_STARVED];
    double in_spell = (double)excess(to_ns, from_ns) / (double)MAX(excess(now_ns, earlier_ns), 1);

    return suspect.label && in_spell > 0 && suspect.share - (1 - in_spell) > in_spell / 2;
}

void spell_neighbours_update(struct spell_neighbours *neighbours, const struct report *report,
                             const struct recording *recording)
{
    SCOPED_ARENA(scratch);
    const struct table *waits = tables_find(report->tables, waits_table.name);

    if (!waits || !status_has_value(waits->status))
        return;

    struct spell_neighbours now = {
        .starved_ns = recording->readings.items[recording->readings.count - 1].totals[HISTORY_STARVED]};
    const struct suspect suspect = take_waits(&scratch, waits, neighbours, &now);
    struct named_spell *next = now.named;
    each (spell, recording->spells) {
        const char *label = spell_neighbours_find(neighbours, spell);

        if (spell->spell.signal != SIGNAL_CONTENTION)
            continue;
        /* The first seconds of a spell may be another neighbour's. */
        if ((!label || !spell->is_long) && is_proven(suspect, spell, neighbours->starved_ns, now.starved_ns))
            label = suspect.label;
        next->from_ms = spell->spell.from_ms;
        snprintf(next++->label, sizeof next->label, "%s", label ?: "");
    }
    *neighbours = now;
}

void spell_neighbours_save(const struct spell_neighbours *neighbours, struct json_writer *writer)
{
    if (!neighbours->all_waits_ns)
        return;
    put_u64(writer, "starved_ns", neighbours->starved_ns);
    put_u64(writer, "all_waits_ns", neighbours->all_waits_ns);
    put_array(writer, "waits");
    for (size_t i = 0; i < NEIGHBOURS_COMPARED && neighbours->waits[i].ns; i++) {
        put_object(writer, NULL);
        put_u64(writer, "label_hash", neighbours->waits[i].label_hash);
        put_u64(writer, "ns", neighbours->waits[i].ns);
        end_object(writer);
    }
    end_array(writer);
    put_array(writer, "named");
    for (size_t i = 0; i < HISTORY_SPELLS; i++) {
        if (!*neighbours->named[i].label)
            continue;
        put_object(writer, NULL);
        put_u64(writer, "from_ms", neighbours->named[i].from_ms);
        put_string(writer, "label", neighbours->named[i].label);
        end_object(writer);
    }
    end_array(writer);
}

void spell_neighbours_restore(struct spell_neighbours *neighbours, const struct json *saved)
{
    const struct json *wait = json_first(json_get(saved, "waits")), *spell = json_first(json_get(saved, "named"));

    neighbours->starved_ns = json_get_u64(saved, "starved_ns");
    neighbours->all_waits_ns = json_get_u64(saved, "all_waits_ns");
    for (size_t i = 0; wait && i < NEIGHBOURS_COMPARED; i++, wait = wait->next)
        neighbours->waits[i] = (struct neighbour_wait){json_get_u64(wait, "label_hash"), json_get_u64(wait, "ns")};
    for (size_t i = 0; spell && i < HISTORY_SPELLS; i++, spell = spell->next) {
        neighbours->named[i].from_ms = json_get_u64(spell, "from_ms");
        snprintf(neighbours->named[i].label, sizeof neighbours->named[i].label, "%s",
                 json_get_string(spell, "label") ?: "");
    }
}
