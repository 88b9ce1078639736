#include "run/feed.h"

#include <limits.h>

#define SHARED_BACKEND_HOLDS "the shared backend holds counters on every CPU"
#define SHARED_BACKEND_REMEDY "; count with the profile that it is loaded for, or run \"oci-perf shared stop\""

static const char *describe_missing_pmus(struct arena *arena, const struct event *event, struct opening opening)
{
    strings with = {0}, without = {0};

    for (size_t i = 0; i < event->encodings.count; i++)
        *PUSH(arena, opening_has_encoding(opening, i) ? &with : &without) = event->encodings.items[i].pmu;
    if (!without.count)
        return NULL;
    return arena_printf(arena, "only %s has this event, so whatever ran on the CPUs of %s is missing",
                        join(arena, with, " and "), join(arena, without, " and "));
}

struct feed feed_of(struct arena *arena, const struct event *event, struct opening opening)
{
    struct event opened = *event;
    struct feed feed = {.copy_of = event->copy_of};

    if (event->is_duration)
        feed.tallies = FEED_DURATION;
    if (!event_is_opened(event))
        return feed;
    for (size_t i = 0; i < event->encodings.count; i++)
        feed.tallies += opening_has_encoding(opening, i);
    if (opening.flags & OPENING_USER_ONLY)
        opened.modifiers |= MODIFIER_USER;
    feed.least = least_count_of(&opened);
    feed.gap = describe_missing_pmus(arena, event, opening);
    return feed;
}

bool feed_gives_value(const struct feed *feed)
{
    return feed->tallies != FEED_NONE || feed->copy_of;
}

/* What an event's tallies say together. */
struct summary {
    struct count count;
    bool failed, evicted, overflowed;
    bool starved_on_a_pmu;
    bool unscaled;
    const char *gap, *doubt;
    struct setup_part setup;
};

static struct summary summarize(const struct tally *tallies, size_t count, const char *gap)
{
    struct summary summary = {.gap = gap, .setup.is_known = true};

    for (const struct tally *tally = tallies; tally < tallies + count; tally++) {
        count_add(&summary.count, &tally->count);
        summary.failed |= tally->failed;
        summary.evicted |= tally->evicted;
        summary.starved_on_a_pmu |= tally->unseen_ns && !tally->unscaled;
        summary.unscaled |= tally->unscaled;
        summary.gap = summary.gap ?: tally->gap;
        summary.doubt = summary.doubt ?: tally->doubt;
        summary.setup.is_known &= tally->setup.is_known;
        summary.setup.value += tally->setup.value;
        summary.setup.error += tally->setup.error;
    }
    summary.setup.value = MIN(summary.setup.value, summary.count.value);
    summary.overflowed = count_has_overflowed(&summary.count);
    if (summary.unscaled)
        summary.count.enabled_ns /= count; /* a task's event is enabled on all its PMUs at once */
    return summary;
}

/* NULL unless the event was never counted although the container ran, or may have. */
static const char *why_starved(const struct summary *summary, const struct source *source)
{
    bool has_waited = summary->count.enabled_ns || summary->evicted;

    if (summary->count.running_ns)
        return NULL;
    if (has_waited && source->competes_with_shared)
        return "it never got a counter: " SHARED_BACKEND_HOLDS SHARED_BACKEND_REMEDY;
    if (has_waited)
        return "it never got a counter: its group does not fit beside the NMI watchdog, pinned events and any shared "
               "backend, or the run was too short for its turn";
    if (summary->gap)
        return summary->gap;
    return summary->failed
               ? "no CPU that the container ran on could be read, as when a pinned event finds no counter free"
               : NULL;
}

static const char *why_incomplete(const struct summary *summary, const struct feed *feed, const struct source *source)
{
    if (summary->failed)
        return "a CPU's counter could not be read, stopped when that CPU went offline, or missed a switch or a move";
    if (summary->evicted && source->competes_with_shared)
        return "it is pinned, and lost its counter on a CPU: " SHARED_BACKEND_HOLDS SHARED_BACKEND_REMEDY;
    if (summary->evicted)
        return "it is pinned, and lost its counter on a CPU";
    if (summary->gap)
        return summary->gap;
    if (feed->gap)
        return feed->gap;
    if (summary->overflowed)
        return COUNT_OVERFLOW_REASON;
    if (summary->starved_on_a_pmu)
        return "it never got a counter on one kind of core";
    if (summary->unscaled && count_coverage(&summary->count) < 0.99)
        return "it was counted for part of the time, and cannot be scaled across kinds of core";
    return NULL;
}

static bool is_estimate(const struct summary *summary)
{
    if (summary->unscaled)
        return false;
    return summary->count.value != summary->count.raw || was_multiplexed(&summary->count);
}

static const char *why_scaled(const struct summary *summary, const struct source *source)
{
    if (!is_estimate(summary))
        return summary->doubt;
    if (source->competes_with_shared)
        return "an estimate, scaled up from the time that it had a counter: " SHARED_BACKEND_HOLDS
            SHARED_BACKEND_REMEDY;
    return "an estimate: it shared a counter, and is scaled up from the time that it had one";
}

/* An idle CPU's time passes without cycles, and without any work in user space. */
static enum least_count least_of(const struct feed *feed, const struct source *source)
{
    if (!source->includes_idle_time)
        return feed->least;
    return feed->least > LEAST_SOME ? LEAST_SOME : MIN(feed->least, LEAST_UNKNOWN);
}

static enum status judge(const struct summary *summary, const struct feed *feed, const struct source *source,
                         const char **reason)
{
    const char *why_implausible = NULL;
    enum status plausibility = least_count_judge(least_of(feed, source), &summary->count, &why_implausible);

    *reason = why_starved(summary, source);
    if (*reason)
        return STATUS_STARVED;
    *reason = why_implausible;
    if (*reason)
        return plausibility;
    *reason = why_incomplete(summary, feed, source);
    if (*reason)
        return STATUS_INCOMPLETE;
    *reason = why_scaled(summary, source);
    return *reason ? STATUS_SCALED : STATUS_COUNTED;
}

void feed_apply(const struct feed *feed, const struct source *source, const struct tally *tallies, struct number *event)
{
    struct summary summary = summarize(tallies, (size_t)feed->tallies, source->gap);

    event->count = summary.count;
    event->setup = summary.setup;
    event->status = judge(&summary, feed, source, &event->reason);
    for (size_t i = 0; i < MIN((size_t)feed->tallies, event->pmu_counts.count); i++)
        event->pmu_counts.items[i].count = tallies[i].count;
}

void feeds_save(feed_list feeds, struct json_writer *writer)
{
    put_array(writer, "sources"); /* the format's name for each event's tallies */
    each (feed, feeds)
        put_index(writer, NULL, feed->tallies);
    end_array(writer);
    put_array(writer, "feeds");
    each (feed, feeds) {
        if (!feed->copy_of && !feed->least && !feed->gap)
            continue;
        put_object(writer, NULL);
        put_u64(writer, "event", (uint64_t)(feed - feeds.items));
        put_u64(writer, "copy_of", feed->copy_of);
        put_u64(writer, "least", feed->least);
        put_string(writer, "gap", feed->gap);
        end_object(writer);
    }
    end_array(writer);
}

feed_list feeds_restore(struct arena *arena, const struct json *state)
{
    feed_list feeds = {0};

    json_each (saved, json_get(state, "sources")) {
        uint64_t tallies;

        PUSH(arena, &feeds)->tallies = json_u64(saved, &tallies) ? (int)MIN(tallies, UCHAR_MAX) : FEED_DURATION;
    }
    json_each (saved, json_get(state, "feeds")) {
        uint64_t index = json_get_u64(saved, "event"), least = json_get_u64(saved, "least");
        uint64_t copy_of = json_get_u64(saved, "copy_of");

        if (index >= feeds.count)
            continue;
        if (copy_of && copy_of <= index && feeds.items[copy_of - 1].tallies > 0)
            feeds.items[index].copy_of = copy_of;
        feeds.items[index].least = (enum least_count)MIN(least, LEAST_CYCLES);
        feeds.items[index].gap = json_get_string(saved, "gap");
    }
    return feeds;
}
