/* Follows one number across the values of a label, or across time, with a line for each job. */
#pragma once

#include "analysis/distribution.h"
#include "base/hash_map.h"

/*
 * The runs of one job with the same label value, image and options. Without a label, or if the options hide a secret
 * that may differ, a point is one set of repeats or one run.
 */
struct trend_point {
    const char *key;
    const char *label, *image; /* either may be NULL */
    uint64_t started;          /* when its first run began */
    LIST(double) values;
    bool is_inexact, is_upper_bound;  /* in any of its runs */
    double mean, median, least, most; /* from trend_finish */
};

struct trend_line {
    const char *job;    /* after trend_finish, with the settings that tell it from other lines of that job */
    const char *limits; /* "" for none */
    strings options;    /* the engine's, without those that name a path on the host; and -D */
    bool knows_options;
    size_t next_of_job;              /* the index of the next line with that job, or 0 */
    LIST(struct trend_point) points; /* the oldest first */
};

/* Set the first four members, and leave the others zero. */
struct trend {
    struct arena *arena;
    const char *number;
    const char *label_key; /* NULL for time */
    bool with_setup;
    const char *unit;
    LIST(struct trend_line) lines;
    struct hash_map first_lines, labelled_points; /* indexes, by job, and by a line's index and a point's key */
    strings other_numbers;                        /* the numbers of the first run that lacks `number` */
    const char *reason;                           /* why that run lacks it */
    size_t lack_label, lack_value, lack_setup, failed;
};

/* Adds a run's value, and keeps no pointer into the report. Runs must come in order of time, in either direction. */
void trend_add(struct trend *trend, const struct report *report);
/* Names the lines, sorts their points and computes the statistics. Call it once, after the last trend_add. */
void trend_finish(struct trend *trend);
/* Sentences that say which runs were left out, and why. */
strings trend_remarks(const struct trend *trend);
