/* What gives one of a report's events its value and its status. */
#pragma once

#include "model/report.h"
#include "pmu/least_count.h"
#include "source/source.h"

enum { FEED_NONE = 0, FEED_DURATION = -1 };

struct feed {
    int tallies;    /* so many in a row of its source's, or one of the above */
    size_t copy_of; /* for one that has none: 1 + the index of an earlier event whose value it takes; else 0 */
    enum least_count least;
    const char *gap; /* why it is always too low, or NULL */
};
typedef LIST(struct feed) feed_list;

/* For an event that has opened. */
struct feed feed_of(struct arena *arena, const struct event *event, struct opening opening);
bool feed_gives_value(const struct feed *feed);
/* Sets the event's count and status from its tallies, of which `tallies` is the first. */
void feed_apply(const struct feed *feed, const struct source *source, const struct tally *tallies,
                struct number *event);

/* As members of a run's "state". */
void feeds_save(feed_list feeds, struct json_writer *writer);
feed_list feeds_restore(struct arena *arena, const struct json *state);
