/* One look at the live runs, as the lines and columns of "top". */
#pragma once

#include "measure/context.h"
#include "query/catalogue.h"

enum top_kind {
    TOP_CPUS,
    TOP_SHARE,  /* of the interval, for a time */
    TOP_MEMORY, /* in use now */
    TOP_VALUE,  /* a metric or a peak */
    TOP_RATE,
};

struct top_column {
    const char *name; /* of the number, as "show" gives it */
    enum top_kind kind;
    const char *alias; /* that --sort takes too; for TOP_RATE it is the heading, "NAME/s" */
};

struct top_cell {
    double value; /* NaN if there is none */
    bool is_inexact;
    const char *unit;
};

struct top_line {
    const char *title; /* a tenant's text */
    struct report interval;
    double memory_bytes; /* NaN if that is not known */
    double sort_key;     /* for whoever shows it */
};
typedef LIST(struct top_line) top_lines;

/* So many columns are always there. */
enum { TOP_FIXED_COLUMNS = 7 };

struct top_frame {
    struct arena totals_arena; /* which the next frame needs */
    struct arena arena;        /* of all else */
    report_list totals;
    top_lines lines;
    LIST(struct top_column) columns;
};

/* Replaces the frame by the next. A number that would otherwise have no column gets one if it is `wanted`. */
int top_frame_advance(struct top_frame *frame, struct context *context, const struct query *query, const char *wanted);
void top_frame_free(struct top_frame *frame);
/* By its name or its heading; -1 if there is none. */
ptrdiff_t top_column_find(const struct top_frame *frame, const char *name);
struct top_cell top_cell_of(const struct top_line *line, struct top_column column);
/* One for each column. Shares of time have no total. */
struct top_cell *top_totals(struct arena *arena, const struct top_frame *frame, top_lines lines);
const char *top_cell_shown(struct arena *arena, struct top_column column, struct top_cell cell);
