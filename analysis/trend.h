/* One number across the values of a label, or across time. */
#pragma once

#include "analysis/side.h"

/*
 * The runs of one job that have one value of the label, one image, and the same options; or else one series, or one
 * run. Two series with hidden values are never in one point, since those may differ.
 */
struct trend_point {
    const char *key;
    const char *label, *image; /* either may be NULL */
    uint64_t started;          /* its first run */
    LIST(double) values;
    bool is_inexact, is_upper_bound;  /* in any of its runs */
    double mean, median, least, most; /* from trend_finish */
};

struct trend_line {
    const char *job;    /* after trend_finish, with the settings that tell it from other lines of that job */
    const char *limits; /* "" for none */
    strings options;    /* the engine's, without those that name a path on the host; and -D */
    bool knows_options;
    LIST(struct trend_point) points; /* the oldest first */
};

/* Start with the first four. */
struct trend {
    struct arena *arena;
    const char *number;
    const char *label_key; /* NULL for time */
    bool with_setup;
    const char *unit;
    LIST(struct trend_line) lines;
    strings other_numbers; /* of the first run that lacks it */
    const char *reason;    /* why that does */
    size_t lack_label, lack_value, lack_own_part, failed;
};

/* Keeps nothing of the report but its number. Takes the runs from the latest to the oldest, or the other way. */
void trend_add(struct trend *trend, const struct report *report);
void trend_finish(struct trend *trend);
/* What was left out. */
strings trend_remarks(const struct trend *trend);

void trend_as_table(struct text *out, const struct trend *trend, bool colour);
void trend_as_json(struct text *out, const struct trend *trend);
void trend_as_html(struct text *out, const struct trend *trend);
