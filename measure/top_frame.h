/* The data behind one screen of `oci-perf top`: a line for each live run, and the columns to show. */
#pragma once

#include "measure/context.h"
#include "query/finder.h"

enum top_kind {
    TOP_CPUS,
    TOP_SHARE,  /* a time, as a share of the interval */
    TOP_MEMORY, /* in use now */
    TOP_VALUE,  /* a metric or a peak */
    TOP_RATE,
    TOP_NOW, /* the main cause that holds the container back; its value is that cause's share of the time */
};

struct top_column {
    const char *name; /* of the number, as "show" gives it */
    enum top_kind kind;
    const char *alias; /* another name for --sort; for TOP_RATE it is the heading, "NAME/s" */
};

struct top_cell {
    double value; /* NaN if there is none */
    bool is_inexact;
    const char *unit; /* under TOP_NOW, the cause's name */
};

struct top_line {
    const char *title; /* chosen by the container's owner, so escape it before printing */
    struct report interval;
    const struct incident *now; /* NULL if nothing holds it back, or that is not known */
    double memory_bytes;        /* NaN if that is not known */
    struct cpus_now cpus_now;   /* stands in if the interval is empty */
    bool is_incomplete;         /* a sum that lacks some containers */
    double sort_key;            /* for the caller to set */
};
typedef LIST(struct top_line) top_lines;

/* The number of leading columns that every frame has. */
enum { TOP_NOW_COLUMN = 7, TOP_FIXED_COLUMNS };

struct top_frame {
    struct arena totals_arena; /* holds `totals`, which the next frame subtracts */
    struct arena arena;        /* holds everything else */
    report_list totals;
    top_lines lines;
    LIST(struct top_column) columns;
    size_t unread;    /* how many of the lines have no new reading, and so an empty interval */
    bool lacks_lines; /* some containers are missing, so the totals are too low */
};

#define TOP_UNREAD_REASON                                                                                              \
    "no new reading, and so no rates: that takes the host's pid namespace, and under the shared backend its BPF maps"

/*
 * Reads the live runs that match `query`, and replaces the frame, which starts as `{0}`. The number `wanted`, which may
 * be NULL, gets a column even if it is zero or shown by a metric. Fails if run_dir cannot be listed.
 */
int top_frame_advance(struct top_frame *frame, struct context *context, const struct query *query, const char *wanted);
/* For a frame whose `totals` and `lines` the caller has set. `wanted` is as above. */
void top_frame_choose_columns(struct top_frame *frame, const char *wanted);
void top_frame_free(struct top_frame *frame);
/* The index of the column with that name or alias; -1 if there is none. */
ptrdiff_t top_column_find(const struct top_frame *frame, const char *name);
struct top_cell top_cell_of(const struct top_line *line, struct top_column column);
/* Returns the total of `lines` for each column. It is NaN for TOP_SHARE and TOP_NOW. */
struct top_cell *top_totals(struct arena *arena, const struct top_frame *frame, top_lines lines);
/* Formats a cell: "-" if it has no value, and with a leading "~" if it is inexact. */
const char *top_cell_shown(struct arena *arena, struct top_column column, struct top_cell cell);
