#include "analysis/incidents.h"

#include "analysis/findings.h"
#include "analysis/remedy.h"
#include "analysis/window.h"
#include "base/clock.h"

#include <ctype.h>

/* "Now" looks this far back, which allows for the 10 s between two readings. */
#define RECENT (65 * SECOND)
#define RECENT_KILL (30 * SECOND)
/* A spell that goes on holds the container back "now" once it is this long, even before it is an incident. */
#define SHORTEST_PRESENT_SPELL (5 * SECOND)
/* A stall that comes and goes must have recurred for this long, and taken a share of the newer and the older part. */
#define SHORTEST_RECURRENCE (20 * SECOND)
#define NEWER_PART (12 * SECOND)
#define LEAST_SHARE_OF_PART 0.05

/* A spell, or another stretch of time, in which the findings have confirmed a cause. */
struct stretch {
    struct report window;
    struct finding finding;
    uint64_t from_ns, to_ns;     /* the offsets of the window's readings */
    uint64_t began_ns, ended_ns; /* those of its estimated edges */
    bool goes_on, is_long;
    const char *neighbour;
};

struct search {
    struct arena *scratch;
    const struct report *report;
    const struct history_reading *latest;
    LIST(struct stretch) spells;
};

/* The window may be longer than the spell, by a part of each outer step. So its own findings may lack the cause. */
static bool confirm(struct arena *arena, struct stretch *spell, enum cause cause)
{
    const struct finding *found = findings_find(findings_of_whole(arena, &spell->window), cause);
    double ns = cause_is_stall(cause) ? stalls_of(&spell->window).ns[cause - CAUSE_CPU_LIMIT] : 0;

    if (!found && !(ns > 0 && ns >= LEAST_STALL_SHARE * (double)excess(spell->ended_ns, spell->began_ns)))
        return false;
    spell->finding = (struct finding){cause, .ns = ns, .remedy = remedy_for(arena, &spell->window, cause).remedy};
    return true;
}

/* Reading evicted files back shows as I/O pressure. A limit that the recorder cannot see shows as contention. */
static bool confirm_signal(const struct search *search, struct stretch *spell, enum history_signal signal)
{
    static const enum cause causes[HISTORY_SIGNALS] = {CAUSE_CPU_LIMIT, CAUSE_CPU_CONTENTION, CAUSE_MEMORY_LIMIT,
                                                       CAUSE_IO,        CAUSE_OOM_KILL,       CAUSE_PIDS_LIMIT};

    if (confirm(search->scratch, spell, causes[signal]))
        return true;
    if (signal == SIGNAL_IO)
        return confirm(search->scratch, spell, CAUSE_MEMORY_LIMIT);
    return signal == SIGNAL_CONTENTION && search->report->history.estimates_throttling &&
           confirm(search->scratch, spell, CAUSE_CPU_LIMIT);
}

/* Two signals may have the same cause. Of two such spells that overlap, the one that has lost more time stays. */
static void add_spell(struct search *search, const struct stretch *spell)
{
    each (known, search->spells) {
        if (known->finding.cause == spell->finding.cause && known->began_ns < spell->ended_ns &&
            spell->began_ns < known->ended_ns) {
            if (spell->finding.ns > known->finding.ns)
                *known = *spell;
            return;
        }
    }
    *PUSH(search->scratch, &search->spells) = *spell;
}

static void judge_spell(struct search *search, struct recorded_spell *recorded, const char *neighbour)
{
    const struct history_spell *spell = &recorded->spell;
    struct stretch stretch = {report_between(search->scratch, search->report, (reading_list){recorded->ends, 2}),
                              .from_ns = recorded->ends[0].offset_ns,
                              .to_ns = recorded->ends[1].offset_ns,
                              .began_ns = spell->began_ms * MILLISECOND,
                              .ended_ns = spell->ended_ms * MILLISECOND,
                              .goes_on = !spell->serial,
                              .is_long = recorded->is_long,
                              .neighbour = neighbour};

    if (spell->signal >= SIGNAL_OOM_KILLS) {
        stretch.goes_on = false;
        /* A kill in the last seconds is most likely what has ended the run. */
        if (stretch.to_ns == search->latest->offset_ns && stretch.window.duration_ns <= 5 * SECOND)
            stretch.began_ns = stretch.ended_ns = stretch.to_ns;
    }
    if (!confirm_signal(search, &stretch, spell->signal))
        return;
    /* Step by step, the recorder can better tell how many CPUs were throttled at once. */
    if (spell->signal == SIGNAL_THROTTLING)
        stretch.finding.ns = MIN(stretch.finding.ns, (double)spell->lost_ms * MILLISECOND);
    add_spell(search, &stretch);
}

static const char *phrase_of(struct arena *arena, const struct stretch *stretch)
{
    enum cause cause = stretch->finding.cause;

    if (!cause_is_stall(cause))
        return refusal_phrase(arena, &stretch->window, cause);
    if (cause == CAUSE_CPU_CONTENTION && stretch->neighbour)
        return arena_printf(arena, "kept off the CPU by %s", stretch->neighbour);
    return stall_phrase(arena, &stretch->window, cause);
}

/* The incident has no message yet. */
static struct incident incident_of(const struct stretch *stretch)
{
    uint64_t duration_ns = excess(stretch->ended_ns, stretch->began_ns);
    uint64_t started = stretch->window.started + excess(stretch->began_ns, stretch->from_ns);

    return (struct incident){stretch->finding.cause,
                             started,
                             MAX(stretch->window.ended - excess(stretch->to_ns, stretch->ended_ns), started),
                             duration_ns,
                             MIN(count_round(stretch->finding.ns), duration_ns),
                             stretch->goes_on,
                             .remedy = stretch->finding.remedy};
}

static struct incident past_incident(struct arena *arena, const struct search *search, const struct stretch *spell)
{
    struct incident incident = incident_of(spell);
    const char *phrase = phrase_of(search->scratch, spell);

    incident.message = incident.time_ns ? arena_printf(arena, "%s (%.0f%%)", phrase, 100 * incident_share(&incident))
                                        : arena_strdup(arena, phrase);
    return incident;
}

/* The readings from the first that is not before `from_ns`. */
static reading_list readings_since(const struct search *search, uint64_t from_ns)
{
    reading_list readings = search->report->history.readings;

    while (readings.count > 1 && readings.items->offset_ns < from_ns)
        readings = (reading_list){readings.items + 1, readings.count - 1};
    return readings;
}

/* Sets `stretch` to the time that the readings span, if that has a finding of `cause`. */
static bool find_in(const struct search *search, reading_list readings, enum cause cause, struct stretch *stretch)
{
    if (readings.count < 2)
        return false;

    const struct report window = report_between(search->scratch, search->report, readings);
    const struct finding *found = findings_find(findings_of_whole(search->scratch, &window), cause);
    uint64_t from_ns = readings.items->offset_ns, to_ns = search->latest->offset_ns;

    if (found)
        *stretch = (struct stretch){window, *found, from_ns, to_ns, from_ns, to_ns, .goes_on = true};
    return found;
}

static bool has_trace_of(const struct search *search, reading_list readings, enum cause cause)
{
    const struct report window = report_between(search->scratch, search->report, readings);
    const struct stalls stalls = stalls_of(&window);

    return stalls.ns[cause - CAUSE_CPU_LIMIT] >= LEAST_SHARE_OF_PART * (double)window.duration_ns ||
           (cause == CAUSE_MEMORY_LIMIT && stalls.is_thrashing);
}

/* Whether a stall that comes and goes is in the newer part of the readings, and was there before. */
static bool recurs(const struct search *search, reading_list readings, enum cause cause)
{
    uint64_t now_ns = search->latest->offset_ns;
    bool is_young = !readings.items->offset_ns;
    size_t split = 1;

    if (!is_young && now_ns - readings.items->offset_ns < SHORTEST_RECURRENCE)
        return false;
    while (split + 1 < readings.count && readings.items[split + 1].offset_ns + NEWER_PART <= now_ns)
        split++;
    if (readings.items[split].offset_ns + 2 * SECOND > now_ns)
        return is_young;
    return has_trace_of(search, (reading_list){readings.items + split, readings.count - split}, cause) &&
           (is_young || has_trace_of(search, (reading_list){readings.items, split + 1}, cause));
}

static bool is_hang(const struct stretch *stretch)
{
    return stretch->finding.cause == CAUSE_MEMORY_LIMIT && stretch->window.limits.hung_at_memory_limit &&
           stretch->finding.message;
}

/* Tasks that wait at the limit with the OOM killer disabled cause no pressure, and so no spell. */
static bool find_hang(const struct search *search, struct stretch *present)
{
    const reading_list all = search->report->history.readings;

    return search->report->limits.hung_at_memory_limit && all.count > 1 &&
           find_in(search, (reading_list){all.items + all.count - 2, 2}, CAUSE_MEMORY_LIMIT, present) &&
           is_hang(present);
}

static bool find_present(const struct search *search, enum cause cause, struct stretch *present)
{
    uint64_t now_ns = search->latest->offset_ns, recent_ns = excess(now_ns, RECENT), calm_ns = 0;

    if (!cause_is_stall(cause))
        return find_in(search, readings_since(search, excess(now_ns, RECENT_KILL)), cause, present);
    if (cause == CAUSE_MEMORY_LIMIT && find_hang(search, present))
        return true;
    each (spell, search->spells) {
        if (spell->finding.cause != cause)
            continue;
        if (spell->goes_on && spell->ended_ns - spell->began_ns >= SHORTEST_PRESENT_SPELL) {
            if (spell->began_ns >= recent_ns || !find_in(search, readings_since(search, recent_ns), cause, present))
                *present = *spell;
            present->neighbour = spell->neighbour;
            return true;
        }
        calm_ns = spell->goes_on ? calm_ns : MAX(calm_ns, spell->to_ns);
    }

    const reading_list readings = readings_since(search, MAX(recent_ns, calm_ns));
    return find_in(search, readings, cause, present) && !is_hang(present) && recurs(search, readings, cause);
}

static struct incident present_incident(struct arena *arena, const struct search *search, const struct stretch *present)
{
    struct arena *scratch = search->scratch;
    struct incident incident = incident_of(present);
    const struct report *for_remedy = incident.cause == CAUSE_CPU_CONTENTION ? search->report : &present->window;
    const char *share =
        incident.time_ns ? arena_printf(scratch, " for %.0f%% of", 100 * incident_share(&incident)) : " in";
    uint64_t shown_ns = incident.duration_ns < 5 * SECOND ? incident.duration_ns
                                                          : (incident.duration_ns + SECOND / 2) / SECOND * SECOND;

    if (is_hang(present)) {
        incident.message =
            arena_printf(arena, "Now: %c%s", tolower(*present->finding.message), present->finding.message + 1);
        return incident;
    }
    incident.message =
        arena_printf(arena, "Now: %s%s the last %s. %s", phrase_of(scratch, present), share,
                     shown_ns / SECOND >= 55 && shown_ns <= RECENT ? "minute" : duration_format(scratch, shown_ns),
                     remedy_for(scratch, for_remedy, incident.cause).sentence);
    return incident;
}

struct incidents incidents_of(struct arena *arena, const struct report *report, const struct recording *recording,
                              neighbour_finder *find_neighbour, void *context)
{
    SCOPED_ARENA(scratch);
    struct search search = {&scratch, report, .latest = &recording->readings.items[recording->readings.count - 1]};
    struct incidents incidents = {.are_known = true, .knows_now = true};
    struct stretch present;

    each (spell, recording->spells)
        judge_spell(&search, spell, spell->spell.signal == SIGNAL_CONTENTION ? find_neighbour(context, spell) : NULL);
    each (spell, search.spells)
        if (spell->is_long)
            *PUSH(arena, &incidents.all) = past_incident(arena, &search, spell);
    for (enum cause cause = 0; cause <= CAUSE_IO; cause++)
        if (cause != CAUSE_FAILED && find_present(&search, cause, &present))
            *PUSH(arena, &incidents.now) = present_incident(arena, &search, &present);
    SORT(incidents.all, incidents_oldest_first);
    SORT(incidents.now, incidents_worst_first);
    return incidents;
}

struct cpus_now cpus_now_of(reading_list readings)
{
    const struct history_reading *last = &readings.items[readings.count - 1], *first = last;

    while (first > readings.items && first->offset_ns + SHORTEST_PRESENT_SPELL > last->offset_ns)
        first--;

    uint64_t cpu_ns = excess(last->totals[HISTORY_CPU_USER] + last->totals[HISTORY_CPU_SYSTEM],
                             first->totals[HISTORY_CPU_USER] + first->totals[HISTORY_CPU_SYSTEM]);
    return (struct cpus_now){true, false, (double)cpu_ns / (double)MAX(last->offset_ns - first->offset_ns, 1)};
}
