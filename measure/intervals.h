/* perf stat's -D and -I, for `run` and `stat`: both subtract an earlier reading of a run from a later one. */
#pragma once

#include "render/printer.h"

/* For one run. Start with `{printer}`, and end with intervals_close. */
struct intervals {
    const struct printer *printer; /* has the lengths of the delay and of an interval */
    bool has_origin;
    struct report origin;   /* the reading at the end of the delay */
    struct report previous; /* what had been counted at the end of the last interval */
    struct arena origin_arena, previous_arena;
};

/* The run's duration at which the next reading is due; UINT64_MAX if none is. `latest` is the latest reading. */
uint64_t intervals_due_ns(const struct intervals *intervals, const struct report *latest);
/*
 * Takes a reading, which ends the delay or else an interval. Returns true, and sets `*interval`, if an interval has
 * ended. That interval ends at `intervals->previous.duration_ns`, and points into `reading`.
 */
bool intervals_take(struct intervals *intervals, struct arena *arena, const struct report *reading,
                    struct report *interval);
/* Whether the delay has yet to end. */
bool intervals_in_delay(const struct intervals *intervals);
/* Subtracts the delay from the run's final report. A run that has no time left becomes skipped, with the reason. */
void intervals_remove_delay(const struct intervals *intervals, struct arena *arena, struct report *report);
void intervals_close(struct intervals *intervals);
